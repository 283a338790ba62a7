// The names and values that an application adds to its log lines with reeve::log_context().
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace reeve {

inline constexpr std::size_t most_log_fields = 16;
inline constexpr std::size_t longest_log_field_name = 64;
inline constexpr std::size_t longest_log_field_value = 256;

struct LogField {
  std::string name;
  std::string value;

  bool operator==(const LogField&) const = default;
};

/// In the order in which they were first set. Null stands for none.
using LogFields = std::shared_ptr<const std::vector<LogField>>;

/// Whether it is short enough, and has only letters, digits, '_', '.' and '-'.
bool is_log_field_name(std::string_view name);

/// A copy in which `name` has this value. An empty value removes the field, and a long one is cut. Throws
/// std::invalid_argument for a bad name, or one field too many.
LogFields with_log_field(const LogFields& fields, std::string_view name, std::string_view value);

}  // namespace reeve
