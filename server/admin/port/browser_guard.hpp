// Checks that stop another site's page, open in an administrator's browser, from calling the admin port. Pure
// functions.
#pragma once

#include "descriptors/model/server.hpp"
#include "server/http/message.hpp"

namespace reeve::admin {

/// Whether the request's Host is a name that the operator gave this server. This stops DNS rebinding, in which another
/// site points its own name at this address. The port is not compared, since a tunnel changes it.
bool has_own_host(const http::Request& request, const descriptors::Administration& settings, bool on_loopback);

/// Whether a browser says that a page of another origin made the request.
bool is_cross_site(const http::Request& request);

/// Whether the body is declared as JSON. An HTML form cannot send that type, and another site's script would need a
/// CORS permission, which the server never gives.
bool declares_json(const http::Request& request);

}  // namespace reeve::admin
