// Cross-origin resource sharing: the headers that let a browser show a module's replies to another site's page.
#pragma once

#include <string_view>

#include "descriptors/model/web.hpp"
#include "server/containers/web/reply.hpp"
#include "server/http/message.hpp"

namespace reeve::containers {

/// Whether it is a browser's question, before a request, whether that request is allowed.
bool is_preflight(const http::Request& head);

/// Whether `origins` has exactly this origin, in any case. "*" does not count.
bool names_origin(const std::vector<std::string>& origins, std::string_view origin);

/// Sets `reply.cors_headers`, which then point into `reply` and `head` alone. Returns whether the request comes from an
/// origin that is allowed and, if it is a preflight, asks only for what is allowed.
bool set_cors_headers(const descriptors::Cors& cors, const http::Request& head, Reply& reply);

}  // namespace reeve::containers
