// What Reeve does not implement of a JMS module.
#pragma once

#include "descriptors/xml/element.hpp"

namespace reeve::descriptors::weblogic {

void report_unsupported_in_jms_module(const xml::Element& root);

}  // namespace reeve::descriptors::weblogic
