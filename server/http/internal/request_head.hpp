// The checks of a request's head that every protocol makes alike, so that a handler sees one form of each request.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "server/http/message.hpp"

namespace reeve::http {

/// Sets the request's path, query and headers from its method and target, and from `headers`, whose Host it may change.
/// The request then points into `headers` and `path`. Returns what is wrong with it, if anything.
std::optional<Rejection> resolve_head(Request& request, std::vector<Header>& headers, std::string& path,
                                      bool needs_host);

/// Whether a header called `name` has `token` in its comma-separated list. Case does not matter.
bool lists_token(Headers headers, std::string_view name, std::string_view token);

Rejection head_too_large(int status, std::size_t limit);
Rejection unknown_expectation();
Rejection body_too_large(std::uint64_t limit);

}  // namespace reeve::http
