// What the benchmark programs take from their command lines.
#pragma once

#include <charconv>
#include <cstddef>
#include <stdexcept>
#include <string>
#include <string_view>

namespace reeve::bench {

inline std::size_t count_from(std::string_view text) {
  std::size_t count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error == std::errc{} && end == text.data() + text.size() && count > 0) return count;
  throw std::invalid_argument{"'" + std::string{text} + "' is not a whole number from 1"};
}

}  // namespace reeve::bench
