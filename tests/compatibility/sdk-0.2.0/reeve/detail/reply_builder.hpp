// The status, headers and body that a Response and a deferred Reply both collect.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <reeve/detail/boundary.hpp>
#include <reeve/detail/http_text.hpp>

namespace reeve::inline v1 {

struct CookieOptions {
  std::string path = "/";
  std::optional<std::chrono::seconds> max_age = std::nullopt;  ///< none: until the browser closes; zero: delete
  bool http_only = true;
  bool secure = false;
  std::string same_site = "Lax";
};

namespace detail {

class ReplyBuilder {
 public:
  void set_status(int status) {
    require_unsent();
    status_ = status;
  }
  int status() const { return status_; }

  /// Replaces any header of that name.
  void set_header(std::string_view name, std::string_view value) {
    std::pair<std::string, std::string> added{name, value};  // the arguments may point into the header that goes
    remove_header(added.first);
    headers_.push_back(std::move(added));
  }

  void add_header(std::string_view name, std::string_view value) {
    require_unsent();
    headers_.emplace_back(name, value);
  }

  void remove_header(std::string_view name) {
    require_unsent();
    std::erase_if(headers_, [name](const auto& header) { return http_text::equal_ignoring_case(header.first, name); });
  }

  /// The first header of that name, in any case.
  std::optional<std::string_view> header(std::string_view name) const {
    for (const auto& [key, value] : headers_) {
      if (http_text::equal_ignoring_case(key, name)) return value;
    }
    return std::nullopt;
  }

  void set_content_type(std::string_view type) { set_header("Content-Type", type); }

  /// Throws if the name, value or options hold a character that would end them.
  void set_cookie(std::string_view name, std::string_view value, const CookieOptions& options = {}) {
    std::string cookie{cookie_part(name, "=;,\\\" ")};
    cookie.append("=").append(cookie_part(value, ";,\\\" "));
    cookie.append("; Path=").append(cookie_part(options.path, ";"));
    cookie.append("; SameSite=").append(cookie_part(options.same_site, ";"));
    if (options.max_age) cookie.append("; Max-Age=").append(std::to_string(options.max_age->count()));
    if (options.http_only) cookie.append("; HttpOnly");
    if (options.secure) cookie.append("; Secure");
    add_header("Set-Cookie", cookie);
  }

  void redirect(std::string_view location, int status = 302) {
    set_status(status);
    set_header("Location", location);
  }

  /// What has been written and not yet sent.
  const std::string& body() const { return body_; }

  void set_body(std::string body) {
    require_unsent();
    remove_header("Content-Length");
    body_ = std::move(body);
  }

 protected:
  void require_unsent() const {
    if (why_fixed_ != nullptr) throw Error{why_fixed_};
  }

  int status_ = 200;
  Pairs headers_;
  std::string body_;
  const char* why_fixed_ = nullptr;  ///< why the status and headers can no longer be changed

 private:
  static std::string_view cookie_part(std::string_view text, std::string_view forbidden) {
    if (text.find_first_of(forbidden) == std::string_view::npos) return text;
    throw Error{"a cookie cannot hold '" + std::string{text} + "': encode it first"};
  }
};

}  // namespace detail
}  // namespace reeve::inline v1
