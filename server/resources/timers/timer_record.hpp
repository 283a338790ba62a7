// What a calendar timer remembers, and its stored form: one JSON object, in which times are nanoseconds since 1970.
//
// The members of a cluster are upgraded one at a time, so a reader ignores keys that it does not know. A change that an
// older reader must not ignore needs the next format number.
#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "server/support/wall_clock.hpp"

namespace reeve::resources {

struct TimerRecord {
  std::string schedule;    ///< CalendarSchedule::text(); empty if nothing has been stored yet
  WallTime covered_until;  ///< no due time up to this one is to run any more

  // The latest run.
  std::optional<WallTime> due;
  std::optional<WallTime> began;
  std::string server;
  std::string run;  ///< a random id while it runs; empty once it has ended

  // The latest run that failed.
  std::optional<WallTime> failed;
  std::string failure;

  bool operator==(const TimerRecord&) const = default;
};

class NewerTimerRecord : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

std::string encode_timer_record(const TimerRecord& record);

/// Throws NewerTimerRecord, or std::runtime_error if the text is damaged. `place` is for their messages.
TimerRecord decode_timer_record(std::string_view text, std::string_view place);

}  // namespace reeve::resources
