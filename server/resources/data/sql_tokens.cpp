#include "server/resources/data/sql_tokens.hpp"

#include <algorithm>
#include <cctype>

namespace reeve::resources {
namespace {

// Each of these takes text that starts with its kind of token, and returns the token's length. An unterminated token
// runs to the end of the text, and PostgreSQL reports the error.

std::size_t quoted_length(std::string_view text, bool backslashes_escape) {
  const char quote = text.front();
  for (std::size_t at = 1; at < text.size(); ++at) {
    const bool doubled = text[at] == quote && at + 1 < text.size() && text[at + 1] == quote;
    if (doubled || (backslashes_escape && text[at] == '\\')) {
      ++at;
    } else if (text[at] == quote) {
      return at + 1;
    }
  }
  return text.size();
}

std::size_t nested_comment_length(std::string_view text) {
  int depth = 0;
  for (std::size_t at = 0; at + 1 < text.size(); ++at) {
    const std::string_view pair = text.substr(at, 2);
    if (pair != "/*" && pair != "*/") continue;
    ++at;
    depth += pair == "/*" ? 1 : -1;
    if (depth == 0) return at + 1;
  }
  return text.size();
}

std::size_t dollar_quoted_length(std::string_view text) {
  std::size_t end = 1;
  while (end < text.size() && is_sql_letter(text[end])) ++end;
  if (end == text.size() || text[end] != '$' || std::isdigit(static_cast<unsigned char>(text[1])) != 0) return 1;
  const std::string_view tag = text.substr(0, end + 1);
  const auto closing = text.find(tag, tag.size());
  return closing == std::string_view::npos ? text.size() : closing + tag.size();
}

}  // namespace

bool is_sql_letter(unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c >= 0x80; }

std::size_t token_length(std::string_view text, bool backslashes_escape) {
  if (text.starts_with("E'") || text.starts_with("e'")) return 1 + quoted_length(text.substr(1), true);
  if (text.starts_with('\'')) return quoted_length(text, backslashes_escape);
  if (text.starts_with('"')) return quoted_length(text, false);
  if (text.starts_with("--")) return std::min(text.find_first_of("\r\n"), text.size());
  if (text.starts_with("/*")) return nested_comment_length(text);
  if (text.starts_with('$')) return dollar_quoted_length(text);
  if (!is_sql_letter(text.front())) return 1;
  // Take the whole identifier, so that a $ in it, or an E at its end, is not mistaken for the start of a string.
  return std::ranges::find_if_not(text, [](char c) { return is_sql_letter(c) || c == '$'; }) - text.begin();
}

std::string in_capitals(std::string_view word) {
  std::string capitals{word};
  for (char& letter : capitals) letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  return capitals;
}

}  // namespace reeve::resources
