#include "descriptors/shared_cookies.hpp"

#include <algorithm>
#include <span>
#include <string>
#include <tuple>

#include <fmt/format.h>

#include "descriptors/text.hpp"

namespace reeve::descriptors {
namespace {

// A browser keeps one cookie for each name, domain and path.
std::tuple<std::string, std::string, std::string> cookie_key(const Module& module) {
  const SessionCookie& cookie = module.sessions.cookie;
  const std::string& root = module.context_root.value;
  const std::string default_path = root.empty() ? "/" : root;
  return {cookie.name, lower_case(cookie.domain.substr(cookie.domain.starts_with('.') ? 1 : 0)),
          cookie.path.empty() ? default_path : cookie.path};
}

void compare_cookies(const Module& module, std::span<const Module> others, const std::string& their_application,
                     Diagnostics& diagnostics) {
  if (!module.web) return;
  const auto key = cookie_key(module);
  // Two modules with one context root get an error of their own.
  const auto other = std::ranges::find_if(others, [&](const Module& each) {
    return each.web && each.context_root != module.context_root && cookie_key(each) == key;
  });
  if (other == others.end()) return;
  diagnostics.warning(
      {},
      fmt::format("the module {} sets the same session cookie as the module {} of {}, so each would end "
                  "the other's sessions",
                  quote(module.name), quote(other->name), quote(their_application)),
      "give one of them another cookie name or cookie path");
}

}  // namespace

void report_shared_cookies(const Application& application, Diagnostics& diagnostics) {
  const std::span<const Module> modules = application.modules;
  for (std::size_t i = 0; i < modules.size(); ++i) {
    compare_cookies(modules[i], modules.first(i), application.name, diagnostics);
  }
}

void report_shared_cookies(const Application& application, const Application& other, Diagnostics& diagnostics) {
  if (application.name == other.name) return;
  for (const Module& module : application.modules) compare_cookies(module, other.modules, other.name, diagnostics);
}

}  // namespace reeve::descriptors
