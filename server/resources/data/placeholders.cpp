#include "server/resources/data/placeholders.hpp"

#include <cctype>

#include "server/resources/data/sql_tokens.hpp"

namespace reeve::resources {
namespace {

/// Strings, and numbers or their parts, as token_length() cuts them.
bool is_sql_literal(std::string_view token) {
  return std::isdigit(static_cast<unsigned char>(token.front())) != 0 || token.starts_with('\'') ||
         token.starts_with("E'") || token.starts_with("e'") || (token.starts_with('$') && token.size() > 1);
}

}  // namespace

SqlOutline outline_of(std::string_view sql) {
  constexpr std::size_t longest_outline = 2048;
  SqlOutline outline;
  std::string last_word;
  std::string table;
  bool is_in_table = false;
  while (!sql.empty() && outline.text.size() < longest_outline) {
    const std::string_view token = sql.substr(0, token_length(sql, false));
    sql.remove_prefix(token.size());
    const bool is_comment = is_sql_comment(token);
    const bool is_literal = is_sql_literal(token);
    outline.text += is_comment ? " " : is_literal ? "?" : token.substr(0, longest_outline);

    const bool is_name = !is_literal && (is_sql_letter(token.front()) || token.starts_with('"'));
    is_in_table =
        is_in_table ? is_name || token == "."
                    : is_name && table.empty() && (last_word == "FROM" || last_word == "INTO" || last_word == "UPDATE");
    if (is_in_table) table += token.substr(0, longest_outline);
    if (!is_name) continue;
    last_word = in_capitals(token.substr(0, longest_outline));
    if (outline.summary.empty()) outline.summary = last_word;
  }
  if (!table.empty()) outline.summary += ' ' + table;
  return outline;
}

NumberedSql number_placeholders(std::string_view sql, bool backslashes_escape) {
  NumberedSql result;
  while (!sql.empty()) {
    std::size_t length = 1;
    if (sql.starts_with("??")) {
      result.text += '?';
      length = 2;
    } else if (sql.starts_with('?')) {
      // In LIMIT?OFFSET? the number would otherwise run into the words around it.
      if (!result.text.empty() && is_sql_letter(result.text.back())) result.text += ' ';
      result.text += '$' + std::to_string(++result.placeholders);
      if (sql.size() > 1 && is_sql_letter(sql[1])) result.text += ' ';
    } else {
      length = token_length(sql, backslashes_escape);
      result.text += sql.substr(0, length);
    }
    sql.remove_prefix(length);
  }
  return result;
}

}  // namespace reeve::resources
