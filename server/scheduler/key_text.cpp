#include "server/scheduler/key_text.hpp"

#include <functional>

#include <fmt/core.h>

namespace reeve::scheduler {

std::string bounded_key(std::string_view text) {
  if (text.size() <= longest_key) return std::string{text};
  const std::string hash = fmt::format("...{:016x}", std::hash<std::string_view>{}(text));
  return std::string{text.substr(0, longest_key - hash.size())} + hash;
}

std::string printable_key(std::string_view key) {
  std::string shown;
  for (const char character : key) {
    const auto byte = static_cast<unsigned char>(character);
    if (byte >= ' ' && byte <= '~' && byte != '\\') {
      shown += character;
    } else {
      shown += fmt::format("\\x{:02x}", byte);
    }
  }
  return shown;
}

}  // namespace reeve::scheduler
