#include "server/http/message.hpp"

#include <algorithm>
#include <charconv>
#include <ostream>  // Beast 1.81's status.hpp needs it, and does not include it

#include <boost/beast/core/string.hpp>
#include <boost/beast/http/status.hpp>

namespace reeve::http {

std::optional<std::string_view> Request::header(std::string_view name) const {
  for (const Header& candidate : headers) {
    if (same_name(candidate.name, name)) return candidate.value;
  }
  return std::nullopt;
}

std::optional<std::uint64_t> declared_length(Headers headers) {
  const auto text = Request{.headers = headers}.header("Content-Length");
  if (!text) return std::nullopt;
  std::uint64_t length = 0;
  const auto [end, error] = std::from_chars(text->data(), text->data() + text->size(), length);
  if (error != std::errc{} || end != text->data() + text->size()) return std::nullopt;
  return length;
}

bool same_name(std::string_view a, std::string_view b) { return a.size() == b.size() && boost::beast::iequals(a, b); }

bool is_valid_header_name(std::string_view name) {
  return !name.empty() && std::ranges::all_of(name, [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
           std::string_view{"-!#$%&'*+.^_`|~"}.find(c) != std::string_view::npos;
  });
}

bool is_valid_header_value(std::string_view value) {
  return std::ranges::all_of(value, [](unsigned char c) { return (c >= 0x20 && c != 0x7f) || c == '\t'; });
}

std::string_view reason_phrase(int status) {
  namespace beast = boost::beast::http;
  const beast::status known = beast::int_to_status(static_cast<unsigned>(status));
  return known == beast::status::unknown ? std::string_view{} : std::string_view{beast::obsolete_reason(known)};
}

}  // namespace reeve::http
