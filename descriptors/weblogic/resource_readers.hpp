// Reads the files that config.xml names: data sources and JMS modules.
#pragma once

#include <filesystem>

#include "descriptors/model/domain.hpp"
#include "descriptors/xml/element.hpp"

namespace reeve::descriptors::weblogic {

// A relative password-file starts from `domain_folder`.
DataSource read_data_source(const xml::Element& root, const std::filesystem::path& domain_folder);

// Adds its destinations and connection factories to the domain.
void read_jms_module(const xml::Element& root, Domain& domain);

// Names are unique among data sources, among destinations and among factories; JNDI names among them all.
void check_resource_names(const Domain& domain, Diagnostics& diagnostics);

}  // namespace reeve::descriptors::weblogic
