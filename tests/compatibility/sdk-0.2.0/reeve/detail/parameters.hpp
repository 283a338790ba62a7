// Converts a parameter's text to the type that a handler asks for.
#pragma once

#include <charconv>
#include <cmath>
#include <limits>
#include <string>
#include <string_view>
#include <type_traits>

#include <reeve/errors.hpp>

namespace reeve::inline v1::detail {

[[noreturn]] inline void reject_parameter(std::string_view name, const std::string& fault) {
  throw HttpError{400, "the parameter '" + std::string{name} + "' " + fault};
}

/// T is a number, bool, std::string or std::string_view.
template <typename T>
T convert_parameter(std::string_view name, std::string_view text) {
  if constexpr (std::is_same_v<T, bool>) {
    if (text == "true" || text == "1" || text == "on") return true;
    if (text == "false" || text == "0" || text == "off") return false;
    reject_parameter(name, "must be true or false");
  } else if constexpr (std::is_arithmetic_v<T>) {
    T number{};
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error == std::errc{} && end == text.data() + text.size() && std::isfinite(number)) return number;
    if (std::is_floating_point_v<T>) reject_parameter(name, "must be a number");
    reject_parameter(name, "must be a whole number from " + std::to_string(std::numeric_limits<T>::min()) + " to " +
                               std::to_string(std::numeric_limits<T>::max()));
  } else {
    return T{text};
  }
}

}  // namespace reeve::inline v1::detail
