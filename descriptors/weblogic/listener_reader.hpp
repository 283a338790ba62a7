// Reads a server's TLS settings and its admin port.
#pragma once

#include "descriptors/model/server.hpp"
#include "descriptors/xml/element.hpp"

namespace reeve::descriptors::weblogic {

// `element` is the server's. Its listen-port must have been read.
void read_ssl(const xml::Element& element, Server& server);

// `element` is <administration>. After read_ssl().
void read_administration(const xml::Element& element, Server& server);

}  // namespace reeve::descriptors::weblogic
