// The checks of a request's head that every protocol makes alike, so that a handler sees one form of each request.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "server/http/message.hpp"

namespace reeve::http {

/// Sets the request's path, query and headers from its method and target, and from `headers`, whose Host it may change.
/// The request then points into `headers` and `path`. Returns what is wrong with it, if anything.
std::optional<Rejection> resolve_head(Request& request, std::vector<Header>& headers, std::string& path,
                                      bool needs_host);

}  // namespace reeve::http
