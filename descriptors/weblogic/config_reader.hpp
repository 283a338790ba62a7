// Reads config.xml and the files that it names, chooses the server and applies targets.
#pragma once

#include <filesystem>

#include "descriptors/read.hpp"
#include "descriptors/xml/reader.hpp"

namespace reeve::descriptors::weblogic {

struct ConfigFolder {
  std::filesystem::path path;  // absolute
  std::string display_name;    // that folder in messages: empty, or with a slash at its end
};

Domain read_config(const xml::Element& root, const ConfigFolder& folder, const DomainOptions& options,
                   xml::Reader& reader);

}  // namespace reeve::descriptors::weblogic
