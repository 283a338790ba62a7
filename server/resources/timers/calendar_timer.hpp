// Decides when a calendar timer's callback runs. It has no thread and sets no alarm: its owner calls poll(), and is
// told when to call again.
//
// A run has three steps. First it is claimed: its due time is written to the timer's record, on condition that nobody
// has changed the record since it was read. Then the callback runs. Then its end is written. Since the claim comes
// first, no due time is started twice, whoever shares the store and whatever crashes. The price is that a run which is
// interrupted is not repeated. Whoever finds its claim left behind records it as a failure.
//
// Only one thread at a time may call poll(). The other functions are thread-safe, and do not block.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "server/resources/timers/calendar_schedule.hpp"
#include "server/resources/timers/timer_store.hpp"
#include "server/support/log.hpp"
#include "server/support/mutex.hpp"

namespace reeve::resources {

class CalendarTimer {
 public:
  struct Settings {
    std::string description;  ///< for the log, such as "timer 'nightly'"
    std::string server;
    Logger log;
    WallClock clock = wall_now;
  };

  struct Status {
    TimerRecord record;  ///< as it was last read or written
    WallTime next_due;
    std::optional<WallTime> running_for;  ///< the due time, while the callback runs here
    bool runs_elsewhere = false;
    std::string trouble;  ///< why the store cannot be used
  };

  /// Alarms go by the steady clock, so this is how late a step of the wall clock may be noticed.
  static constexpr std::chrono::minutes longest_wait{1};
  /// If the wall clock is more than this behind a due time that has run, it is taken to have been wrong then.
  static constexpr std::chrono::hours longest_step_back{3};

  CalendarTimer(CalendarSchedule schedule, std::shared_ptr<TimerStore> store, Settings settings);
  ~CalendarTimer() { abandon(); }
  CalendarTimer(const CalendarTimer&) = delete;
  CalendarTimer& operator=(const CalendarTimer&) = delete;

  /// Calls `callback` once if any due time has come, and logs and records what it throws. Returns how long to wait.
  Duration poll(TimePoint now, const std::function<void()>& callback) EXCLUDES(mutex_);

  /// Lets others go on with the timer although the callback has not returned. No run is claimed afterwards.
  void abandon() EXCLUDES(mutex_);

  const CalendarSchedule& schedule() const { return schedule_; }
  Status status() const EXCLUDES(mutex_);

 private:
  std::optional<WallTime> claim(TimePoint now) EXCLUDES(mutex_);
  void advance_to(const TimerRecord& record, WallTime now);
  bool was_interrupted(const std::string& run, TimePoint now);
  void run(WallTime due, const std::function<void()>& callback) EXCLUDES(mutex_);
  void record_end() EXCLUDES(mutex_);
  Duration time_to_wait() EXCLUDES(mutex_);

  StoredTimer read() EXCLUDES(mutex_);
  bool replace(const StoredTimer& seen, const TimerRecord& wanted) EXCLUDES(mutex_);
  bool announce() EXCLUDES(mutex_);
  void withdraw() EXCLUDES(mutex_);
  void set_trouble(const std::string& trouble) EXCLUDES(mutex_);

  const CalendarSchedule schedule_;
  const std::shared_ptr<TimerStore> store_;
  const Settings settings_;

  // Only poll() uses these.
  WallTime covered_until_;
  std::string run_;  ///< the id for the next claim. It stays the same until that run's end has been recorded
  /// Set from the callback's end until that has been recorded. It holds what the callback threw, if anything.
  std::optional<std::string> outcome_;
  bool has_stored_schedule_ = false;
  /// The record's run, while no process announces it. It counts as interrupted after the store's announcement_delay().
  std::string missing_run_;
  TimePoint missing_since_;

  mutable Mutex mutex_;
  Status status_ GUARDED_BY(mutex_);
  std::string announced_ GUARDED_BY(mutex_);
  bool is_abandoned_ GUARDED_BY(mutex_) = false;
};

/// What a timer's callback threw, made fit to be stored and shown. Never empty.
std::string timer_failure_text(std::string_view thrown);

}  // namespace reeve::resources
