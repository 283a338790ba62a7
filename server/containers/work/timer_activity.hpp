// What is known of one timer's runs. It holds nothing of the application's, so any thread may keep it. Thread-safe.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "server/containers/work/timer_report.hpp"
#include "server/resources/timers/calendar_timer.hpp"
#include "server/support/mutex.hpp"
#include "server/threads/timers/timer_schedule.hpp"

namespace reeve::containers {

class TimerActivity {
 public:
  virtual ~TimerActivity() = default;

  /// Leaves out what only the timer's manager knows. `next_expiry` is the time that the manager has planned.
  virtual TimerReport report(TimePoint next_expiry) const = 0;

  /// For a calendar timer: the due time of the run that goes on, or else of the next.
  virtual std::optional<WallTime> due_time() const { return std::nullopt; }

  /// It has been cancelled or stopped, although its last listeners may not have run yet.
  std::atomic<bool> has_ended{false};
};

/// A timer that goes by the steady clock.
class IntervalActivity final : public TimerActivity {
 public:
  explicit IntervalActivity(const threads::TimerSchedule& schedule) : schedule_(schedule) {}

  /// Notes the run, and passes on what `callback` throws.
  void run(const std::function<void()>& callback) EXCLUDES(mutex_);

  TimerReport report(TimePoint next_expiry) const override EXCLUDES(mutex_);

 private:
  const threads::TimerSchedule schedule_;

  mutable Mutex mutex_;
  bool is_running_ GUARDED_BY(mutex_) = false;
  std::optional<WallTime> began_ GUARDED_BY(mutex_);
  std::optional<WallTime> failed_ GUARDED_BY(mutex_);
  std::string failure_ GUARDED_BY(mutex_);
};

/// A timer that goes by the wall clock.
class CalendarActivity final : public TimerActivity {
 public:
  CalendarActivity(std::string name, bool one_member, std::unique_ptr<resources::CalendarTimer> timer)
      : name_(std::move(name)), one_member_(one_member), timer_(std::move(timer)) {}

  const std::string& name() const { return name_; }
  resources::CalendarTimer& timer() const { return *timer_; }

  TimerReport report(TimePoint next_expiry) const override;
  std::optional<WallTime> due_time() const override;

 private:
  const std::string name_;
  const bool one_member_;
  const std::unique_ptr<resources::CalendarTimer> timer_;
};

}  // namespace reeve::containers
