// Reads config.xml and the files that it names, chooses the server and applies targets.
#pragma once

#include <filesystem>

#include "descriptors/read.hpp"
#include "descriptors/xml/reader.hpp"

namespace reeve::descriptors::weblogic {

struct ConfigPlace {
  std::filesystem::path config_folder;  // absolute
  std::string display_folder;           // that folder in messages: empty, or with a slash at its end
};

Domain read_config(const xml::Element& root, const ConfigPlace& place, const DomainOptions& options,
                   xml::Reader& reader);

}  // namespace reeve::descriptors::weblogic
