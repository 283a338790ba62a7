// Reads one `server` element of config.xml.
#pragma once

#include <vector>

#include "descriptors/model/server.hpp"
#include "descriptors/xml/element.hpp"

namespace reeve::descriptors::weblogic {

Server read_server(const xml::Element& element, const std::vector<ThreadFactory>& factories);

}  // namespace reeve::descriptors::weblogic
