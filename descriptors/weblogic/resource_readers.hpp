// Reads JMS modules, and checks the names of all resources.
#pragma once

#include "descriptors/model/domain.hpp"
#include "descriptors/xml/element.hpp"

namespace reeve::descriptors::weblogic {

// Adds its destinations and connection factories to the domain.
void read_jms_module(const xml::Element& root, Domain& domain);

// Names are unique among data sources, among destinations and among factories; JNDI names among them all.
void check_resource_names(const Domain& domain, Diagnostics& diagnostics);

}  // namespace reeve::descriptors::weblogic
