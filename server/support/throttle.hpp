// Lets something happen at most once in an interval, such as a warning that a flood would repeat. Thread-safe.
#pragma once

#include <atomic>

#include "server/support/clock.hpp"

namespace reeve {

class Throttle {
 public:
  explicit Throttle(Duration interval) : interval_(interval) {}

  /// True the first time, and again once the interval has passed since it was last true.
  bool allows(TimePoint now) {
    TimePoint until = quiet_until_;
    return now >= until && quiet_until_.compare_exchange_strong(until, after(now, interval_));
  }

 private:
  const Duration interval_;
  std::atomic<TimePoint> quiet_until_{};
};

}  // namespace reeve
