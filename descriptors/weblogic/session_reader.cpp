#include "descriptors/weblogic/session_reader.hpp"

#include <algorithm>
#include <array>

#include "descriptors/text.hpp"

namespace reeve::descriptors::weblogic {

using xml::Element;

namespace {

// Browsers drop an attribute whose value is longer.
constexpr std::size_t longest_cookie_attribute = 1024;
constexpr std::size_t most_cookie_attributes = 16;

// The element's text, if it is not empty and cannot end the attribute or the header that it goes into.
std::optional<std::string> read_cookie_text(const Element& element) {
  const auto text = element.reference();
  if (!text) return std::nullopt;
  const auto is_safe = [](char c) { return c > ' ' && c <= '~' && c != ';'; };
  if (text->value.size() <= longest_cookie_attribute && std::ranges::all_of(text->value, is_safe)) return text->value;
  element.reject("a cookie's attribute is at most 1024 ASCII characters, with no space or semicolon",
                 "percent-encode a path; set SameSite with an <attribute> in web.xml's <cookie-config>");
  return std::nullopt;
}

void read_cookie_name(const Element& element, SessionCookie& cookie) {
  const auto name = element.nonempty();
  if (!name) return;
  if (is_http_token(name->value)) {
    cookie.name = name->value;
  } else {
    element.reject("it must be the name of a cookie");
  }
}

void read_cookie_path(const Element& element, SessionCookie& cookie) {
  const auto path = read_cookie_text(element);
  if (!path) return;
  if (path->starts_with('/')) {
    cookie.path = *path;
  } else {
    element.reject("a cookie's path starts with /");
  }
}

void read_cookie_domain(const Element& element, SessionCookie& cookie) {
  const auto domain = read_cookie_text(element);
  if (!domain) return;
  if (lower_case(*domain).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.") == std::string::npos) {
    cookie.domain = *domain;
  } else {
    element.reject("it must be a host name, without a scheme, port or wildcard", "for example example.com");
  }
}

void read_cookie_max_age(const Element& element, SessionCookie& cookie) {
  const auto seconds = element.integer(-xml::int_max, xml::int_max);
  if (!seconds) return;
  if (*seconds > 0) {
    cookie.max_age = std::chrono::seconds{*seconds};
  } else if (*seconds < 0) {
    cookie.max_age.reset();
  } else {
    element.reject("a browser would delete the cookie at once", "write -1 to keep it until the browser closes");
  }
}

// An <attribute> of Servlet 6.0.
void read_cookie_attribute(const Element& element, SessionCookie& cookie) {
  static constexpr std::array<std::string_view, 6> reserved{"path",    "domain", "max-age",
                                                            "expires", "secure", "httponly"};
  const Element name_element = element.required("attribute-name");
  const Element value = element.child("attribute-value");
  const auto name = name_element.nonempty();
  const bool has_value = value.reference().has_value();
  if (!name) return;
  const std::string key = lower_case(name->value);
  if (key == "samesite") {
    cookie.same_site = element.required("attribute-value")
                           .choice<std::string>({{"Strict", "Strict"}, {"Lax", "Lax"}, {"None", "None"}})
                           .value_or(cookie.same_site);
  } else if (!is_http_token(key) || contains(reserved, key)) {
    name_element.reject("it must be the name of an attribute that <cookie-config> has no element for");
  } else if (cookie.other_attributes.size() == most_cookie_attributes) {
    name_element.reject("a cookie may have at most 16 such attributes");
  } else if (const auto text = read_cookie_text(value); text || !has_value) {
    cookie.other_attributes[name->value] = text.value_or("");
  }
}

SessionCookie read_cookie(const Element& config, const Element& descriptor) {
  SessionCookie cookie;
  read_cookie_name(descriptor.child("cookie-name"), cookie);
  descriptor.child("cookie-secure").read(cookie.always_secure);
  read_cookie_path(descriptor.lenient().child("cookie-path"), cookie);
  read_cookie_domain(descriptor.lenient().child("cookie-domain"), cookie);
  read_cookie_max_age(descriptor.lenient().child("cookie-max-age-secs"), cookie);
  descriptor.lenient().child("cookie-http-only").read(cookie.http_only);

  read_cookie_name(config.child("name"), cookie);
  config.child("secure").read(cookie.always_secure);
  read_cookie_path(config.lenient().child("path"), cookie);
  read_cookie_domain(config.lenient().child("domain"), cookie);
  read_cookie_max_age(config.lenient().child("max-age"), cookie);
  config.lenient().child("http-only").read(cookie.http_only);
  for (const Element& attribute : config.lenient().children("attribute")) read_cookie_attribute(attribute, cookie);
  return cookie;
}

}  // namespace

SessionSettings read_sessions(const Element& config, const Element& descriptor) {
  SessionSettings sessions;
  descriptor.child("timeout-secs").read_limit(sessions.timeout);
  descriptor.child("idle-timeout-secs").read(sessions.idle_timeout, 1);
  descriptor.child("cache-size").read(sessions.cache_size, 0);
  descriptor.child("max-in-memory-sessions").read_limit(sessions.max_sessions);

  constexpr std::int64_t use_weblogic_xml = -2;
  const auto minutes = config.child("session-timeout").integer(-xml::int_max, xml::int_max / 60);
  if (minutes && *minutes > 0) {
    sessions.timeout = std::chrono::minutes{*minutes};
  } else if (minutes && *minutes != use_weblogic_xml) {
    sessions.timeout.reset();
  }
  sessions.cookie = read_cookie(config.child("cookie-config"), descriptor);
  return sessions;
}

}  // namespace reeve::descriptors::weblogic
