#include "server/http/internal/request_head.hpp"

#include <algorithm>

#include <boost/beast/http/rfc7230.hpp>
#include <fmt/core.h>

#include "server/http/internal/target.hpp"

namespace reeve::http {

std::optional<Rejection> resolve_head(Request& request, std::vector<Header>& headers, std::string& path,
                                      bool needs_host) {
  const bool asks_server = request.target == "*" && request.method == "OPTIONS";
  const std::optional<Target> target = split_target(asks_server ? "/" : request.target);
  if (!target) return Rejection{400, "the target is neither a path nor an http URL"};
  // A handler's 200 would tell a proxy that a tunnel is open (RFC 9112, 6.3).
  if (request.method == "CONNECT") return Rejection{400, "this server opens no tunnels"};
  if (const auto problem = normalise_path(target->path, path); !problem.empty()) {
    return Rejection{400, std::string{problem}};
  }

  int hosts = 0;
  for (auto& [name, value] : headers) {
    if (!same_name(name, "Host")) continue;
    if (++hosts > 1) return Rejection{400, "the Host header is repeated"};
    if (!is_valid_host(value)) return Rejection{400, "the Host header is invalid"};
    if (!target->authority.empty()) value = target->authority;
  }
  if (hosts == 0 && needs_host) return Rejection{400, "the Host header is missing"};
  if (hosts == 0 && !target->authority.empty()) headers.push_back({"Host", target->authority});

  request.path = path;
  request.query = target->query;
  request.headers = headers;
  return std::nullopt;
}

bool lists_token(Headers headers, std::string_view name, std::string_view token) {
  return std::ranges::any_of(headers, [name, token](const Header& header) {
    return same_name(header.name, name) && boost::beast::http::token_list{header.value}.exists(token);
  });
}

Rejection head_too_large(int status, std::size_t limit) {
  return {status, fmt::format("the header is larger than {} bytes", limit)};
}

Rejection unknown_expectation() { return {417, "the only expectation supported is 100-continue"}; }

Rejection body_too_large(std::uint64_t limit) { return {413, fmt::format("the body is larger than {} bytes", limit)}; }

}  // namespace reeve::http
