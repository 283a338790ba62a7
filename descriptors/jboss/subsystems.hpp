// Reads JBoss subsystems, which are told apart by namespace, into a domain.
#pragma once

#include <string>
#include <vector>

#include "descriptors/model/domain.hpp"
#include "descriptors/xml/element.hpp"

namespace reeve::descriptors::jboss {

// Whether this is the root of a standalone.xml, a domain.xml or a lone subsystem.
bool is_jboss_root(const xml::Element& root);
void read_jboss_file(const xml::Element& root, int cpus, Domain& domain);

// Reads the subsystems of one profile, or of config.xml. Hand-offs may name work managers that are in the domain.
void read_subsystems(const std::vector<xml::Element>& subsystems, const std::string& profile, int cpus, Domain& domain);

}  // namespace reeve::descriptors::jboss
