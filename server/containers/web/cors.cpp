#include "server/containers/web/cors.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <reeve/detail/http_text.hpp>

#include "descriptors/text.hpp"

namespace reeve::containers {
namespace {

constexpr std::string_view request_method = "Access-Control-Request-Method";

bool has_ignoring_case(const std::vector<std::string>& names, std::string_view name) {
  return std::ranges::any_of(names, [name](const std::string& each) { return http::same_name(each, name); });
}

bool allows_all_of(const std::vector<std::string>& allowed, std::string_view list) {
  while (!list.empty() && !allowed.empty()) {
    const std::string_view name = http_text::trim(http_text::take_until(list, ','));
    if (!name.empty() && !has_ignoring_case(allowed, name)) return false;
  }
  return true;
}

}  // namespace

bool is_preflight(const http::Request& head) {
  return head.method == "OPTIONS" && head.header("Origin") && head.header(request_method);
}

bool names_origin(const std::vector<std::string>& origins, std::string_view origin) {
  return origin != "*" && has_ignoring_case(origins, origin);
}

bool set_cors_headers(const descriptors::Cors& cors, const http::Request& head, Reply& reply) {
  Reply::Headers& headers = reply.cors_headers;
  headers = {{"Vary", "Origin"}};
  const auto origin = head.header("Origin");
  const bool allows_every_site = descriptors::contains(cors.origins, "*");
  if (!origin || !(allows_every_site || names_origin(cors.origins, *origin))) return false;

  if (is_preflight(head)) {
    const std::string_view method = *head.header(request_method);
    const std::string_view names = head.header("Access-Control-Request-Headers").value_or("");
    if (!allows_all_of(cors.methods, method) || !allows_all_of(cors.headers, names)) return false;
    headers.push_back({"Access-Control-Allow-Methods", method});
    if (!names.empty()) headers.push_back({"Access-Control-Allow-Headers", names});
    headers.push_back({"Access-Control-Max-Age", reply.keep(std::to_string(cors.max_age.count()))});
  } else {
    // A page cannot act on the server's own 401s and 503s without these two.
    std::string exposed = "Retry-After, WWW-Authenticate";
    for (const std::string& name : cors.exposed_headers) exposed.append(", ").append(name);
    headers.push_back({"Access-Control-Expose-Headers", reply.keep(std::move(exposed))});
  }
  headers.push_back({"Access-Control-Allow-Origin", allows_every_site ? "*" : *origin});
  if (cors.allow_credentials) headers.push_back({"Access-Control-Allow-Credentials", "true"});
  return true;
}

}  // namespace reeve::containers
