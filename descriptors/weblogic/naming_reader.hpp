// Reads references and environment entries, which web.xml, ejb-jar.xml and application.xml write alike.
#pragma once

#include "descriptors/model/naming.hpp"
#include "descriptors/xml/element.hpp"

namespace reeve::descriptors::weblogic {

Naming read_naming(const xml::Element& parent);

// Applies the resource-description and its relatives in WebLogic's descriptor. Each declares its reference if no one
// else has, as an annotation would in Java.
void read_naming_targets(const xml::Element& parent, Naming& naming);

}  // namespace reeve::descriptors::weblogic
