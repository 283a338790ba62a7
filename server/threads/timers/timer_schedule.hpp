// When a timer runs.
#pragma once

#include <algorithm>
#include <cstdint>

#include "server/support/clock.hpp"

namespace reeve::threads {

enum class TimerRules : std::uint8_t {
  commonj,  ///< missed fixed-rate ticks collapse into one; a timer that throws goes on
  jdk,      ///< a scheduled pool's: every missed tick runs; a timer that throws is not repeated
};

struct TimerSchedule {
  TimePoint first{};        ///< a time in the past means at once
  Duration period{};        ///< zero for a one-shot timer
  bool fixed_rate = false;  ///< on a grid from `first`, rather than `period` after the end of each run
};

struct TimerRun {
  TimePoint planned;
  TimePoint began;
  TimePoint ended;
};

/// The planned time of a repeating timer's run after `run`.
constexpr TimePoint next_run(const TimerSchedule& schedule, TimerRules rules, const TimerRun& run) {
  if (!schedule.fixed_rate) return after(run.ended, schedule.period);
  if (rules == TimerRules::jdk) return after(run.planned, schedule.period);
  // The run stood for every tick up to its beginning.
  const auto covered = std::max(run.began - run.planned, Duration::zero()) / schedule.period;
  return after(run.planned + covered * schedule.period, schedule.period);
}

}  // namespace reeve::threads
