// Reads one `server` element of config.xml.
#pragma once

#include "descriptors/model/named_list.hpp"
#include "descriptors/model/server.hpp"
#include "descriptors/xml/element.hpp"

namespace reeve::descriptors::weblogic {

Server read_server(const xml::Element& element, const NamedList<ThreadFactory>& factories);

}  // namespace reeve::descriptors::weblogic
