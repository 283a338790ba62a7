// Reads a JDBC module: the file that describes one data source.
#pragma once

#include <filesystem>

#include "descriptors/model/data_source.hpp"
#include "descriptors/xml/element.hpp"

namespace reeve::descriptors::weblogic {

// A relative password-file starts from `domain_folder`.
DataSource read_data_source(const xml::Element& root, const std::filesystem::path& domain_folder);

}  // namespace reeve::descriptors::weblogic
