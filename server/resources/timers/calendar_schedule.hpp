// The due times of a calendar timer. They depend on the wall clock alone, so every version of an application and every
// member of a cluster finds the same ones. Immutable.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "server/support/wall_clock.hpp"

namespace reeve::resources {

class CalendarSchedule {
 public:
  /// `zone` is a name from the tz database, whose file is read at its first use. Throws std::invalid_argument.
  ///
  /// When the zone's clocks change, a time of day that they skip is due at the moment of the change, and one that they
  /// show twice is due the first time. An expression that matches every hour is due whenever the clocks show a match.
  static CalendarSchedule cron(std::string_view expression, std::string_view zone);

  /// Due at each multiple of `period` since 1970. Throws std::invalid_argument.
  static CalendarSchedule every(Duration period);

  /// Such as "0 2 * * * Europe/Berlin" or "every 90 s".
  const std::string& text() const { return text_; }

  WallTime next_after(WallTime time) const { return next_after_(time); }

  /// The last due time that is after `start` and not after `end`.
  std::optional<WallTime> last_between(WallTime start, WallTime end) const;

 private:
  CalendarSchedule(std::string text, std::function<WallTime(WallTime)> next)
      : text_(std::move(text)), next_after_(std::move(next)) {}

  std::string text_;
  std::function<WallTime(WallTime)> next_after_;
};

/// Such as "2027-03-28T01:00:00Z". It has milliseconds unless they are zero.
std::string utc_text(WallTime time);

}  // namespace reeve::resources
