#include "descriptors/text.hpp"

#include <array>

#include <boost/beast/http/rfc7230.hpp>
#include <fmt/format.h>

namespace reeve::descriptors {

std::string_view trim(std::string_view text) {
  static constexpr std::array<std::string_view, 5> blanks{" ", "\t", "\r", "\n", "\xC2\xA0"};
  for (std::size_t before = 0; before != text.size();) {
    before = text.size();
    for (const std::string_view blank : blanks) {
      if (text.starts_with(blank)) text.remove_prefix(blank.size());
      if (text.ends_with(blank)) text.remove_suffix(blank.size());
    }
  }
  return text;
}

std::string lower_case(std::string_view text) {
  std::string result{text};
  for (char& c : result) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return result;
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> pieces;
  for (std::size_t begin = 0; begin <= text.size();) {
    const std::size_t end = std::min(text.find(separator, begin), text.size());
    const std::string_view piece = trim(text.substr(begin, end - begin));
    if (!piece.empty()) pieces.emplace_back(piece);
    begin = end + 1;
  }
  return pieces;
}

std::string join(const std::vector<std::string>& pieces, std::string_view separator) {
  return fmt::to_string(fmt::join(pieces, separator));
}

std::string quote(std::string_view text) {
  constexpr std::size_t longest = 120;
  std::string result = "'";
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (result.size() > longest && (byte & 0xC0U) != 0x80U) return result + "...'";
    if (byte < 0x20 || byte == 0x7F) {
      result += fmt::format("\\x{:02x}", byte);
    } else {
      result += c;
    }
  }
  return result + "'";
}

bool is_http_token(std::string_view text) {
  const boost::beast::http::token_list tokens{text};
  return tokens.begin() != tokens.end() && tokens.begin()->size() == text.size();
}

std::string jndi_key(std::string_view name) {
  std::string key{name};
  std::ranges::replace(key, '.', '/');
  return key;
}

}  // namespace reeve::descriptors
