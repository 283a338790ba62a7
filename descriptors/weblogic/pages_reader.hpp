// Reads web.xml's welcome files, error pages and content types.
#pragma once

#include "descriptors/model/web.hpp"
#include "descriptors/xml/element.hpp"

namespace reeve::descriptors::weblogic {

Pages read_pages(const xml::Element& web_app);

}  // namespace reeve::descriptors::weblogic
