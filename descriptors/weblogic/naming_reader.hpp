// Reads references and environment entries, which web.xml, ejb-jar.xml and application.xml write alike.
#pragma once

#include "descriptors/model/naming.hpp"
#include "descriptors/xml/element.hpp"

namespace reeve::descriptors::weblogic {

Naming read_naming(const xml::Element& parent);

// Reads the JNDI name that WebLogic's descriptor gives to each reference, in resource-description and the like. A
// reference that is not declared yet is added, since in Java an annotation would have declared it.
void read_naming_targets(const xml::Element& parent, Naming& naming);

}  // namespace reeve::descriptors::weblogic
