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

// PostgreSQL cuts a name off at 63 bytes, and the names of an index and of another table begin with this one.
constexpr std::size_t longest_session_table_name = 48;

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

void read_session_table(const Element& element, SharedSessionStore& store) {
  const auto name = element.nonempty();
  if (!name) return;
  const std::string table = lower_case(name->value);
  if (table.size() <= longest_session_table_name && (table.front() < '0' || table.front() > '9') &&
      table.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string::npos) {
    store.table = table;
  } else {
    element.reject("a table's name is at most 48 letters, digits and underscores, and does not start with a digit",
                   "choose a schema with currentSchema in the data source's URL");
  }
}

std::optional<SharedSessionStore> read_shared_store(const Element& descriptor) {
  const Element type = descriptor.child("persistent-store-type");
  const std::string word = lower_case(type.text_or(""));
  const bool is_async = word == "async-jdbc" || word == "async_jdbc";
  if (word != "jdbc" && !is_async) {
    descriptor.warn_unsupported("persistent-store-type",
                                "a session lives on one server, and is lost in a crash unless it had been passivated; "
                                "jdbc shares sessions through a data source",
                                {"memory"});
    if (!type)
      descriptor.warn_unsupported("persistent-store-pool",
                                  "sessions stay in memory unless <persistent-store-type> is jdbc");
    descriptor.leave_unused({"persistent-store-pool", "persistent-data-source-jndi-name", "persistent-store-table",
                             "invalidation-interval-secs", "jdbc-connection-timeout-secs"});
    return std::nullopt;
  }
  if (is_async) type.diagnostics().note(type.location(), "as with jdbc, a change is stored before its reply is sent");

  SharedSessionStore store;
  auto data_source = descriptor.child("persistent-store-pool").reference();
  if (data_source) {
    descriptor.warn_unsupported("persistent-data-source-jndi-name", "<persistent-store-pool> names the data source",
                                {data_source->value});
  } else {
    data_source = descriptor.child("persistent-data-source-jndi-name").reference();
  }
  store.data_source = data_source.value_or(Name{"", type.location()});
  read_session_table(descriptor.child("persistent-store-table"), store);
  descriptor.child("invalidation-interval-secs").read(store.sweep_interval, 1);
  descriptor.warn_unsupported("jdbc-connection-timeout-secs",
                              "the data source's connection-reserve-timeout-seconds applies");
  descriptor.leave_unused({"cache-size", "idle-timeout-secs"});  // no session stays in memory between requests
  return store;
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
  sessions.shared_store = read_shared_store(descriptor.lenient());
  return sessions;
}

}  // namespace reeve::descriptors::weblogic
