#include "server/support/utf8.hpp"

#include <boost/locale/utf.hpp>
#include <fmt/core.h>

namespace reeve {
namespace {

struct Utf8Character {
  char32_t code = 0;
  std::string_view bytes;
};

/// Takes the first character of `rest`, which is not empty.
Utf8Character take_character(std::string_view& rest) {
  namespace utf = boost::locale::utf;
  const char* end = rest.data();
  const utf::code_point code = utf::utf_traits<char>::decode(end, rest.data() + rest.size());
  if (code == utf::illegal || code == utf::incomplete) {
    rest.remove_prefix(1);
    return {0xfffd, "\xef\xbf\xbd"};
  }
  const std::string_view bytes{rest.data(), end};
  rest.remove_prefix(bytes.size());
  return {code, bytes};
}

bool is_control_or_separator(char32_t code) {
  return code < 0x20 || (code >= 0x7f && code <= 0x9f) || code == 0x2028 || code == 0x2029;
}

}  // namespace

std::string to_valid_utf8(std::string_view bytes, std::size_t most_bytes) {
  std::string text;
  while (!bytes.empty()) {
    const Utf8Character next = take_character(bytes);
    if (text.size() + next.bytes.size() > most_bytes) break;
    text += next.bytes;
  }
  return text;
}

std::string to_json_string(std::string_view bytes) {
  std::string text = "\"";
  text.reserve(bytes.size() + 2);
  while (!bytes.empty()) {
    const Utf8Character next = take_character(bytes);
    if (next.code == '\n') {
      text += "\\n";
    } else if (is_control_or_separator(next.code)) {
      text += fmt::format("\\u{:04x}", static_cast<unsigned>(next.code));
    } else {
      if (next.code == '"' || next.code == '\\') text += '\\';
      text += next.bytes;
    }
  }
  text += '"';
  return text;
}

}  // namespace reeve
