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

}  // namespace reeve::resources
