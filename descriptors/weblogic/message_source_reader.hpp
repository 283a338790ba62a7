// Reads where a message-driven bean gets its messages from.
#pragma once

#include "descriptors/model/beans.hpp"
#include "descriptors/xml/element.hpp"

namespace reeve::descriptors::weblogic {

// `element` is a <message-driven> of ejb-jar.xml.
MessageSource read_message_source(const xml::Element& element);

// Applies a <message-driven-descriptor> of weblogic-ejb-jar.xml, whose settings override those of ejb-jar.xml.
void read_message_driven_descriptor(const xml::Element& descriptor, MessageSource& source);

}  // namespace reeve::descriptors::weblogic
