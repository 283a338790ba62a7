// The JSON object at the head of a recording's file. It has everything but the tasks.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "server/rehearsal/recording.hpp"

namespace reeve::rehearsal {

/// Times in a file are microseconds, up to this many: about 30 years.
inline constexpr std::uint64_t latest_time = 1'000'000'000'000'000;

inline std::uint64_t microseconds_of(TimePoint time) {
  return std::chrono::duration_cast<std::chrono::microseconds>(time.time_since_epoch()).count();
}
inline TimePoint time_at(std::uint64_t microseconds) { return TimePoint{std::chrono::microseconds{microseconds}}; }

std::string write_header(const Recording& recording);

/// Throws std::runtime_error, which names the key.
Recording read_header(std::string_view text);

}  // namespace reeve::rehearsal
