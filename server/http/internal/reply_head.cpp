#include "server/http/internal/reply_head.hpp"

#include <array>
#include <ctime>

#include <fmt/chrono.h>

namespace reeve::http {
namespace {

Headers error_headers(int status) {
  static constexpr std::array<Header, 2> overloaded{{{"Content-Type", "text/plain"}, {"Retry-After", "1"}}};
  static constexpr std::array<Header, 3> not_upgraded{
      {{"Content-Type", "text/plain"}, {"Upgrade", "websocket"}, {"Sec-WebSocket-Version", "13"}}};
  if (status == 426) return not_upgraded;
  return Headers{overloaded}.first(status == 503 ? 2 : 1);
}

}  // namespace

std::string_view current_date() {
  thread_local std::time_t written_at = 0;
  thread_local std::array<char, sizeof "Thu, 01 Jan 1970 00:00:00 GMT" - 1> text;
  if (const std::time_t now = std::time(nullptr); now != written_at) {
    // Unlike strftime, fmt ignores the locale, which an application may have changed.
    fmt::format_to_n(text.data(), text.size(), "{:%a, %d %b %Y %H:%M:%S} GMT", fmt::gmtime(now));
    written_at = now;
  }
  return {text.data(), text.size()};
}

bool is_written_by_layer(std::string_view name) {
  return same_name(name, "Connection") || same_name(name, "Content-Length") || same_name(name, "Transfer-Encoding") ||
         same_name(name, "Date");
}

ErrorReply::ErrorReply(const Rejection& rejection)
    : status(rejection.status),
      headers(error_headers(status)),
      body(fmt::format("{} {}: {}\n", status, reason_phrase(status), rejection.reason)) {}

}  // namespace reeve::http
