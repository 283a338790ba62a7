#include "server/support/thread_name.hpp"

#include <algorithm>

namespace reeve {

std::string expand_thread_name(std::string_view pattern, const ThreadNameParts& parts) {
  std::string name;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    if (pattern[at] != '%') {
      name += pattern[at];
      continue;
    }
    if (++at == pattern.size()) break;
    switch (pattern[at]) {
      case '%': name += '%'; break;
      case 't': name += std::to_string(parts.number_in_factory); break;
      case 'g': name += std::to_string(parts.global_number); break;
      case 'f': name += std::to_string(parts.factory_number); break;
      case 'i': name += std::to_string(parts.thread_id); break;
      case 'G': name += parts.group; break;
      case 'p':
        name += parts.group.empty() ? "reeve" : "reeve:";
        name += parts.group;
        break;
      default: break;
    }
  }
  return name;
}

std::string kernel_thread_name(std::string_view name) {
  constexpr std::size_t limit = 15;
  constexpr std::string_view digits = "0123456789";
  if (name.size() <= limit) return std::string(name);

  const std::size_t last_digit = name.find_last_of(digits);
  if (last_digit == std::string_view::npos || last_digit < limit) return std::string(name.substr(0, limit));

  const std::size_t number_end = last_digit + 1;
  const std::size_t number_size = std::min(number_end - (name.find_last_not_of(digits, last_digit) + 1), limit - 1);
  return std::string(name.substr(0, limit - 1 - number_size)) + '~' +
         std::string(name.substr(number_end - number_size, number_size));
}

}  // namespace reeve
