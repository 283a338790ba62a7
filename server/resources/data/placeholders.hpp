#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace reeve::resources {

struct NumberedSql {
  std::string text;
  std::size_t placeholders = 0;
};

/// Rewrites each `?` as PostgreSQL's `$1`, `$2`..., and `??` as the operator `?`. Strings, quoted names and comments
/// stay as they are. Pass `backslashes_escape` if PostgreSQL has standard_conforming_strings turned off.
NumberedSql number_placeholders(std::string_view sql, bool backslashes_escape = false);

/// What may be shown of a statement without giving away its data.
struct SqlOutline {
  std::string summary;  ///< its first word and first table, such as "SELECT orders"
  std::string text;     ///< with `?` for each string and number, and without comments
};

/// It looks at the first 2,048 bytes or so.
SqlOutline outline_of(std::string_view sql);

}  // namespace reeve::resources
