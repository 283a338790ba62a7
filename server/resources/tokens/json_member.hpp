// Reads the members of a JSON object that comes from outside, where any of them may be missing or have another type.
#pragma once

#include <string_view>

#include <boost/json/value.hpp>

namespace reeve::resources {

/// Empty if `value` is null or is not a string.
inline std::string_view json_text(const boost::json::value* value) {
  return value != nullptr && value->is_string() ? std::string_view{value->get_string()} : std::string_view{};
}

inline std::string_view json_text(const boost::json::object& object, std::string_view name) {
  return json_text(object.if_contains(name));
}

}  // namespace reeve::resources
