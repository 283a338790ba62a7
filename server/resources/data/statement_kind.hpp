// What can be told about a statement from its text. In doubt the answer is the kind that allows least.
#pragma once

#include <cstdint>
#include <string_view>

namespace reeve::resources {

enum class StatementKind : std::uint8_t {
  /// One query that locks no row and calls only well-known functions, so running it twice does no harm.
  plain_read,
  /// Any other single statement that reads or changes rows, and that means the same each time that it is parsed.
  data,
  /// It starts with a word such as BEGIN or COMMIT.
  transaction_control,
  other,
};

StatementKind kind_of(std::string_view sql, bool backslashes_escape = false);

/// Whether a connection may keep the statement prepared. The limit on its length bounds the memory of a cache.
inline bool is_cacheable(std::string_view sql, bool backslashes_escape = false) {
  constexpr std::size_t longest = std::size_t{16} << 10;
  return sql.size() <= longest && kind_of(sql, backslashes_escape) <= StatementKind::data;
}

}  // namespace reeve::resources
