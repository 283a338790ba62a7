// What keeps another site's page, open in an administrator's browser, away from the admin port. Pure functions.
#pragma once

#include "descriptors/model/server.hpp"
#include "server/http/message.hpp"

namespace reeve::admin {

/// Whether the request's Host is one that leads here by the operator's doing. A page whose own name has been pointed
/// at this address sends that name. The port is not compared, since a tunnel changes it.
bool has_own_host(const http::Request& request, const descriptors::Administration& settings, bool on_loopback);

/// Whether a browser says that a page of another origin made the request.
bool is_cross_site(const http::Request& request);

/// No form can send this type, and no other site's script without a permission that is never given.
bool declares_json(const http::Request& request);

}  // namespace reeve::admin
