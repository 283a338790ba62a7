// Times that are stored outlive the process, so they are read from the calendar's clock and not the steady one.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>

#include "server/support/clock.hpp"

namespace reeve {

using WallTime = std::chrono::sys_time<Duration>;
using WallClock = std::function<WallTime()>;

inline WallTime wall_now() { return std::chrono::system_clock::now(); }

/// `start + span`, or WallTime::max() where that would overflow.
constexpr WallTime wall_after(WallTime start, Duration span) {
  return span >= WallTime::max() - start ? WallTime::max() : start + span;
}

/// Nanoseconds since 1970, as the stores hold them.
constexpr std::int64_t to_stored(WallTime time) { return time.time_since_epoch().count(); }
constexpr WallTime from_stored(std::int64_t stored) { return WallTime{Duration{stored}}; }

}  // namespace reeve
