#include "server/support/log_fields.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include <fmt/core.h>

#include "server/support/utf8.hpp"

namespace reeve {

bool is_log_field_name(std::string_view name) {
  constexpr std::string_view allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-";
  return !name.empty() && name.size() <= longest_log_field_name &&
         name.find_first_not_of(allowed) == std::string_view::npos;
}

LogFields with_log_field(const LogFields& fields, std::string_view name, std::string_view value) {
  if (!is_log_field_name(name)) {
    throw std::invalid_argument{
        fmt::format("log_context cannot take the name '{}': a name has 1 to {} letters, digits, '_', '.' or '-'",
                    to_valid_utf8(name, longest_log_field_name), longest_log_field_name)};
  }
  std::vector<LogField> changed = fields ? *fields : std::vector<LogField>{};
  auto field = std::ranges::find(changed, name, &LogField::name);
  if (field == changed.end()) field = changed.insert(field, {std::string{name}, {}});
  field->value = to_valid_utf8(value, longest_log_field_value);
  if (value.empty()) changed.erase(field);
  if (changed.size() > most_log_fields) {
    throw std::invalid_argument{
        fmt::format("log_context cannot add '{}': there are already {} names", name, most_log_fields)};
  }
  return changed.empty() ? nullptr : std::make_shared<const std::vector<LogField>>(std::move(changed));
}

}  // namespace reeve
