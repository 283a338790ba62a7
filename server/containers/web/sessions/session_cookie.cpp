#include "server/containers/web/sessions/session_cookie.hpp"

#include <boost/url/encode.hpp>
#include <boost/url/rfc/pchars.hpp>
#include <fmt/format.h>
#include <reeve/detail/http_text.hpp>

namespace reeve::containers {
namespace {

/// Each id that is not in memory costs a search on disk.
constexpr std::size_t most_session_ids = 16;

/// Percent-encodes the context root, because a browser compares a cookie's path with the URL as it sends it. A
/// semicolon would end the attribute.
std::string cookie_path(const std::string& context_root) {
  constexpr auto unescaped = boost::urls::pchars + boost::urls::grammar::lut_chars{"/[]^|"} - ';';
  return context_root.empty() ? "/" : boost::urls::encode(context_root, unescaped);
}

}  // namespace

SessionCookie::SessionCookie(const descriptors::SessionCookie& settings, const std::string& context_root)
    : name_(settings.name),
      max_age_(settings.max_age ? fmt::format("; Max-Age={}", settings.max_age->count()) : ""),
      attributes_("; Path=" + (settings.path.empty() ? cookie_path(context_root) : settings.path)),
      always_secure_(settings.always_secure) {
  if (!settings.domain.empty()) attributes_ += "; Domain=" + settings.domain;
  if (settings.http_only) attributes_ += "; HttpOnly";
  attributes_ += "; SameSite=" + settings.same_site;
  for (const auto& [name, value] : settings.other_attributes) {
    attributes_ += fmt::format("; {}{}{}", name, value.empty() ? "" : "=", value);
  }
}

std::vector<std::string> SessionCookie::ids_in(const http::Request& request) const {
  std::vector<std::string> ids;
  for (const auto& [name, value] : request.headers) {
    if (!http::same_name(name, "Cookie")) continue;
    for (std::string_view rest = value; !rest.empty() && ids.size() < most_session_ids;) {
      const auto id = http_text::find_cookie(http_text::take_until(rest, ';'), name_);
      if (id && !id->empty()) ids.emplace_back(*id);
    }
  }
  return ids;
}

std::string SessionCookie::to_set(std::string_view id, bool is_secure) const {
  return header_value(id, max_age_, is_secure);
}

std::string SessionCookie::to_delete(bool is_secure) const { return header_value("", "; Max-Age=0", is_secure); }

std::string SessionCookie::header_value(std::string_view id, std::string_view max_age, bool is_secure) const {
  return fmt::format("{}={}{}{}{}", name_, id, max_age, attributes_, always_secure_ || is_secure ? "; Secure" : "");
}

}  // namespace reeve::containers
