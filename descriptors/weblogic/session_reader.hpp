// Reads the settings of a web module's sessions and of their cookie.
#pragma once

#include "descriptors/model/web.hpp"
#include "descriptors/xml/element.hpp"

namespace reeve::descriptors::weblogic {

// Takes web.xml's <session-config> and weblogic.xml's <session-descriptor>; either may be absent. Where both give a
// setting, web.xml wins.
SessionSettings read_sessions(const xml::Element& config, const xml::Element& descriptor);

}  // namespace reeve::descriptors::weblogic
