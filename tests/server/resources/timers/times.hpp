#pragma once

#include <cctz/time_zone.h>

#include <chrono>
#include <stdexcept>
#include <string>

#include "server/support/wall_clock.hpp"

namespace reeve::resources {

/// From a text such as "2027-03-28 01:00".
inline WallTime utc(const std::string& text) {
  WallTime time;
  if (!cctz::parse("%Y-%m-%d %H:%M", text, cctz::utc_time_zone(), &time)) throw std::invalid_argument{text};
  return time;
}

inline std::string minute_text(WallTime time) { return cctz::format("%Y-%m-%d %H:%M", time, cctz::utc_time_zone()); }

}  // namespace reeve::resources
