// The cookies that a test's client has been given. As in a browser, each is sent only below its path, and not after it
// has expired. There is one host, which counts as secure, so Domain, Secure and SameSite change nothing.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <ctime>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <reeve/detail/http_text.hpp>

namespace reeve::testing {

class CookieJar {
 public:
  std::optional<std::string> get(std::string_view name) const {
    for (const Cookie& cookie : cookies_) {
      if (cookie.name == name && !cookie.has_expired()) return cookie.value;
    }
    return std::nullopt;
  }

  void clear() { cookies_.clear(); }

  /// Takes the value of a Set-Cookie header from the reply to a request for `request_path`.
  void store(std::string_view header, std::string_view request_path = "/") {
    Cookie cookie;
    std::string_view pair = http_text::take_until(header, ';');
    cookie.name = http_text::trim(http_text::take_until(pair, '='));
    cookie.value = http_text::trim(pair);
    cookie.path = request_path.substr(0, std::max<std::size_t>(request_path.rfind('/'), 1));
    read_attributes(header, cookie);
    std::erase_if(cookies_, [&](const Cookie& old) { return old.name == cookie.name && old.path == cookie.path; });
    // Longer paths come first.
    const auto is_shorter = [&](const Cookie& other) { return other.path.size() < cookie.path.size(); };
    const auto place = std::ranges::find_if(cookies_, is_shorter);
    cookies_.insert(place, std::move(cookie));
  }

  /// The value of the Cookie header for a request. Empty if there is none to send.
  std::string header_for(std::string_view request_path) const {
    std::string header;
    for (const Cookie& cookie : cookies_) {
      if (cookie.has_expired() || !cookie.covers(request_path)) continue;
      header += (header.empty() ? "" : "; ") + cookie.name + "=" + cookie.value;
    }
    return header;
  }

 private:
  struct Cookie {
    bool has_expired() const { return expiry && *expiry <= std::time(nullptr); }

    bool covers(std::string_view request_path) const {
      if (!request_path.starts_with(path)) return false;
      return request_path.size() == path.size() || path.ends_with('/') || request_path[path.size()] == '/';
    }

    std::string name;
    std::string value;
    std::string path;
    std::optional<std::time_t> expiry;
  };

  static void read_attributes(std::string_view attributes, Cookie& cookie) {
    constexpr std::time_t longest_life = std::chrono::seconds{std::chrono::days{400}}.count();
    std::optional<std::time_t> max_age;
    while (!attributes.empty()) {
      std::string_view attribute = http_text::take_until(attributes, ';');
      const std::string_view name = http_text::trim(http_text::take_until(attribute, '='));
      const std::string value{http_text::trim(attribute)};
      if (http_text::equal_ignoring_case(name, "Path") && value.starts_with('/')) cookie.path = value;
      if (http_text::equal_ignoring_case(name, "Max-Age")) max_age = std::strtol(value.c_str(), nullptr, 10);
      if (std::tm date{}; http_text::equal_ignoring_case(name, "Expires") &&
                          ::strptime(value.c_str(), "%a, %d %b %Y %T", &date) != nullptr) {
        cookie.expiry = ::timegm(&date);
      }
    }
    if (max_age) cookie.expiry = std::time(nullptr) + std::clamp<std::time_t>(*max_age, 0, longest_life);
  }

  std::vector<Cookie> cookies_;
};

}  // namespace reeve::testing
