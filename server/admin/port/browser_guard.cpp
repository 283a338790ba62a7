#include "server/admin/port/browser_guard.hpp"

#include <arpa/inet.h>

#include <reeve/detail/http_text.hpp>

#include "descriptors/text.hpp"

namespace reeve::admin {

bool has_own_host(const http::Request& request, const descriptors::Administration& settings, bool on_loopback) {
  const std::string_view host = request.header("Host").value_or("localhost");  // no browser leaves it out
  const std::string name = descriptors::lower_case(host.starts_with('[') ? host.substr(1, host.find(']') - 1)
                                                                         : host.substr(0, host.find(':')));
  if (name == "localhost" || name == "::1" || name == descriptors::lower_case(settings.listen_address) ||
      descriptors::contains(settings.host_names, name)) {
    return true;
  }
  if (in_addr v4{}; ::inet_pton(AF_INET, name.c_str(), &v4) == 1) return !on_loopback || name.starts_with("127.");
  in6_addr v6{};
  return !on_loopback && ::inet_pton(AF_INET6, name.c_str(), &v6) == 1;
}

bool is_cross_site(const http::Request& request) {
  const std::string_view site = request.header("Sec-Fetch-Site").value_or("none");
  if (site != "none" && site != "same-origin") return true;
  const auto origin = request.header("Origin");
  if (!origin) return false;
  // Either scheme, since TLS may end at a proxy.
  const std::string host{request.header("Host").value_or("")};
  return !http::same_name(*origin, "http://" + host) && !http::same_name(*origin, "https://" + host);
}

bool declares_json(const http::Request& request) {
  std::string_view type = request.header("Content-Type").value_or("");
  return http::same_name(http_text::trim(http_text::take_until(type, ';')), "application/json");
}

}  // namespace reeve::admin
