#include "server/resources/data/statement_kind.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <span>
#include <string>

#include "server/resources/data/sql_tokens.hpp"

namespace reeve::resources {
namespace {

using Words = std::span<const std::string_view>;

constexpr auto reading_words = std::to_array<std::string_view>({"SELECT", "WITH", "VALUES", "TABLE"});
constexpr auto writing_words = std::to_array<std::string_view>({"INSERT", "UPDATE", "DELETE", "MERGE", "REPLACE"});
constexpr auto transaction_words =
    std::to_array<std::string_view>({"BEGIN", "START", "COMMIT", "END", "ROLLBACK", "ABORT", "SAVEPOINT", "RELEASE"});

/// Keywords, and functions without side effects. Any other word before a parenthesis may be a function that has some.
constexpr auto harmless_before_parenthesis = std::to_array<std::string_view>(
    {"ALL",   "AND",     "ANY",    "ARRAY", "ARRAY_AGG",  "AS",     "AVG",    "BY",   "CAST",     "COALESCE", "COUNT",
     "ELSE",  "EXISTS",  "FILTER", "FROM",  "GREATEST",   "HAVING", "IN",     "JOIN", "JSON_AGG", "LEAST",    "LENGTH",
     "LOWER", "LATERAL", "MAX",    "MIN",   "NOT",        "NULLIF", "ON",     "OR",   "OVER",     "ROUND",    "SELECT",
     "SUM",   "THEN",    "UNION",  "UPPER", "STRING_AGG", "USING",  "VALUES", "WHEN", "WHERE"});

/// PostgreSQL turns a string with one of these words into a date when it parses the statement.
constexpr auto relative_dates = std::to_array<std::string_view>({"NOW", "TODAY", "TOMORROW", "YESTERDAY"});

bool is_one_of(Words words, std::string_view word) { return std::ranges::find(words, word) != words.end(); }

bool has_relative_date(std::string_view token) {
  if (!token.ends_with('\'') && !token.ends_with('$')) return false;
  while (!token.empty()) {
    const std::size_t letters =
        std::ranges::find_if_not(token, [](unsigned char c) { return std::isalpha(c); }) - token.begin();
    if (is_one_of(relative_dates, token.substr(0, letters))) return true;
    token.remove_prefix(std::max<std::size_t>(letters, 1));
  }
  return false;
}

/// Takes the next token off `sql` that is not blank or a comment, and returns it in capitals. Empty at the end.
std::string take_token(std::string_view& sql, bool backslashes_escape) {
  while (!sql.empty()) {
    const std::string_view token = sql.substr(0, token_length(sql, backslashes_escape));
    sql.remove_prefix(token.size());
    if (std::isspace(static_cast<unsigned char>(token.front())) == 0 && !is_sql_comment(token))
      return in_capitals(token);
  }
  return {};
}

bool may_have_effects(std::string_view previous, std::string_view token) {
  if (token != "(") return token == "FOR" || is_one_of(writing_words, token);
  const bool follows_name = is_sql_letter(previous.front()) || previous.starts_with('"');
  return follows_name && !is_one_of(harmless_before_parenthesis, previous);
}

}  // namespace

StatementKind kind_of(std::string_view sql, bool backslashes_escape) {
  std::string previous = take_token(sql, backslashes_escape);
  while (previous == ";") previous = take_token(sql, backslashes_escape);
  if (is_one_of(transaction_words, previous)) return StatementKind::transaction_control;
  const bool starts_as_read = is_one_of(reading_words, previous);
  if (!starts_as_read && !is_one_of(writing_words, previous)) return StatementKind::other;

  bool is_plain_read = starts_as_read;
  for (std::string token; !(token = take_token(sql, backslashes_escape)).empty(); previous.swap(token)) {
    const bool creates_table = token == "INTO" && is_plain_read;
    if (previous == ";" || creates_table || has_relative_date(token)) return StatementKind::other;
    is_plain_read = is_plain_read && !may_have_effects(previous, token);
  }
  return is_plain_read ? StatementKind::plain_read : StatementKind::data;
}

}  // namespace reeve::resources
