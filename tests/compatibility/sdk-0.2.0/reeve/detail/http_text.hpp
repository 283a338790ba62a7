// The small text formats inside HTTP fields. The SDK and the server both use them.
#pragma once

#include <algorithm>
#include <charconv>
#include <optional>
#include <string>
#include <string_view>

namespace reeve::http_text {

inline bool equal_ignoring_case(std::string_view left, std::string_view right) {
  const auto lower = [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; };
  return std::ranges::equal(left, right, {}, lower, lower);
}

/// Removes and returns what stands before the first `separator`, or everything.
inline std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view taken = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(text.size(), taken.size() + 1));
  return taken;
}

inline std::string_view trim(std::string_view text) {
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(" \t")));
  return text.substr(0, text.find_last_not_of(" \t") + 1);
}

/// Decodes a name or value of a query or form. A percent sign that starts no escape stands for itself.
inline std::string form_decode(std::string_view text) {
  std::string decoded;
  for (std::size_t at = 0; at < text.size(); ++at) {
    unsigned char byte = 0;
    const char* digits = text.data() + at + 1;
    if (text[at] == '%' && at + 2 < text.size() && std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2) {
      decoded += static_cast<char>(byte);
      at += 2;
    } else {
      decoded += text[at] == '+' ? ' ' : text[at];
    }
  }
  return decoded;
}

/// The first cookie of that name in a Cookie header.
inline std::optional<std::string_view> find_cookie(std::string_view header, std::string_view name) {
  while (!header.empty()) {
    std::string_view cookie = take_until(header, ';');
    if (trim(take_until(cookie, '=')) != name) continue;
    cookie = trim(cookie);
    const bool quoted = cookie.size() >= 2 && cookie.front() == '"' && cookie.back() == '"';
    return quoted ? cookie.substr(1, cookie.size() - 2) : cookie;
  }
  return std::nullopt;
}

}  // namespace reeve::http_text
