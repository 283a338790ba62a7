// The input is read as a statement, and as what follows "jdbc:postgresql:" or "jdbc:sqlite:" in a URL.
#include <algorithm>
#include <cctype>
#include <string>

#include "server/resources/data/jdbc_url.hpp"
#include "server/resources/data/placeholders.hpp"
#include "server/resources/data/postgresql_url.hpp"
#include "server/resources/data/sqlite_pragmas.hpp"
#include "server/resources/data/statement_kind.hpp"
#include "server/resources/data/value.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace reeve::fuzz {
namespace {

void check_statement(std::string_view sql) {
  const resources::NumberedSql numbered = resources::number_placeholders(sql);
  const auto marks = static_cast<std::size_t>(std::ranges::count(sql, '?'));
  require(numbered.placeholders <= marks, "each placeholder is a question mark");
  require(marks > 0 || numbered.text == sql, "a statement without a question mark is not changed");
  const std::string quoted = "'" + replaced(sql, "'", "''") + "'";
  require(resources::number_placeholders(quoted).text == quoted, "a string is not changed");
  if (resources::kind_of(sql) == resources::StatementKind::plain_read) {
    require(!resources::is_cacheable("SELECT 1;" + std::string{sql}), "two statements are never prepared as one");
  }
}

void check_postgresql_url(const std::string& rest) {
  const std::string password = "swordfish";
  if (rest.find(password) != std::string::npos) return;
  std::string shown;
  try {
    const char* separator = rest.find('?') == std::string::npos ? "?" : "&";
    shown = resources::read_postgresql_url({"jdbc:postgresql:" + rest + separator + "password=" + password}).address;
  } catch (const resources::DataError& error) {
    shown = error.what();
  }
  require(shown.find(password) == std::string::npos, "neither the address nor an error shows the password");
}

void check_sqlite_url(const std::string& rest) {
  try {
    for (const auto& parameter : resources::parse_jdbc_url({"jdbc:sqlite:" + rest}).parameters) {
      if (!resources::check_sqlite_pragma(parameter)) continue;
      const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '-'; };
      require(std::ranges::all_of(parameter.value, is_plain), "a pragma's value cannot hold more SQL");
    }
  } catch (const resources::DataError& error) {
    require(*error.what() != '\0', "a refusal has a reason");
  }
}

}  // namespace

void check(std::string_view input) {
  check_statement(input);
  check_postgresql_url(std::string{input});
  check_sqlite_url(std::string{input});
}

}  // namespace reeve::fuzz
