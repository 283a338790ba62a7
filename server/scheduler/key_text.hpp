// The text of a key, which is whatever a client has sent. Pure functions.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace reeve::scheduler {

inline constexpr std::size_t longest_key = 128;

/// `text` if it is short enough. Otherwise its beginning and a hash of the whole, so that long keys stay apart.
std::string bounded_key(std::string_view text);

/// The key for an operator to read. Each backslash, and each byte that is not printable ASCII, is written as \xNN.
std::string printable_key(std::string_view key);

}  // namespace reeve::scheduler
