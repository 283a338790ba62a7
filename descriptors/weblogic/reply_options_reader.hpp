// Reads what weblogic.xml says about all of a module's replies: CORS, gzip, cache headers, the fallback page, and the
// times for replies that stay open.
#pragma once

#include "descriptors/model/web.hpp"
#include "descriptors/xml/element.hpp"

namespace reeve::descriptors::weblogic {

ReplyOptions read_reply_options(const xml::Element& weblogic_web_app);

}  // namespace reeve::descriptors::weblogic
