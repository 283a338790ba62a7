#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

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

/// The reply: 200 and `text/plain; charset=utf-8` unless told otherwise. It is sent when the handler returns, and a
/// slow client then holds no thread. A header that could break the reply's framing turns the reply into a 500.
class Response {
 public:
  explicit Response(wire::Number exchange) : exchange_(exchange) {}
  Response(const Response&) = delete;
  Response& operator=(const Response&) = delete;

  void set_status(int status) {
    require_unsent();
    status_ = status;
  }

  /// Replaces any header of that name.
  void set_header(std::string_view name, std::string_view value) {
    require_unsent();
    std::erase_if(headers_, [name](const auto& header) { return http_text::equal_ignoring_case(header.first, name); });
    headers_.emplace_back(name, value);
  }

  void add_header(std::string_view name, std::string_view value) {
    require_unsent();
    headers_.emplace_back(name, value);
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

  void write(std::string_view bytes) {
    body_.append(bytes);
    if (streaming_ && body_.size() >= streaming_buffer) flush();
  }

  /// Sends the status, the headers and what has been written, and streams from here on. Blocks while the client is
  /// far behind, and throws ClientGone when it has gone. For the handler's own thread.
  void flush() {
    detail::call_server(REEVE_STREAM, exchange_, status_, headers_, body_);
    streaming_ = true;
    headers_.clear();
    body_.clear();
  }

  /// For the SDK: the answer to REEVE_SERVE.
  void pack_into(std::string& answer) const {
    answer.reserve(body_.size() + 128);
    wire::append(answer, status_, headers_, body_);
  }

 private:
  static constexpr std::size_t streaming_buffer = std::size_t{32} * 1024;

  static std::string_view cookie_part(std::string_view text, std::string_view forbidden) {
    if (text.find_first_of(forbidden) == std::string_view::npos) return text;
    throw Error{"a cookie cannot hold '" + std::string{text} + "': encode it first"};
  }

  void require_unsent() const {
    if (streaming_) throw Error{"the status and headers have been sent: set them before flush()"};
  }

  wire::Number exchange_;
  int status_ = 200;
  bool streaming_ = false;
  detail::Pairs headers_;
  std::string body_;
};

}  // namespace reeve::inline v1
