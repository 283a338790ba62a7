// CommonJ's timers. Expiry is noticed by an alarm clock, and listeners run as tasks of an executor. Thread-safe; no
// function blocks but the two waits, and all may be called from a listener.
//
// A timer never overlaps itself, and its `cancelled` or `stopped` listener runs after its last expiry. Listeners are
// destroyed in a task too, since what they capture is the application's. A task that the executor refuses is logged
// and submitted again.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>

#include "server/io/alarm.hpp"
#include "server/support/call_context.hpp"
#include "server/support/log.hpp"
#include "server/threads/executor.hpp"
#include "server/threads/timers/timer_schedule.hpp"

namespace reeve::threads {

/// Dropping the handle does not cancel the timer. The alarm clock outlives the handle.
class Timer {
 public:
  virtual ~Timer() = default;

  /// True if that prevented a run; false for a timer that is cancelled, stopped, or a one-shot that has begun.
  virtual bool cancel() = 0;
  /// While it runs, this run's planned time; otherwise the next one's.
  virtual TimePoint scheduled_time() const = 0;
};

/// What they throw is logged.
struct TimerListener {
  std::function<void(Timer&)> expired;
  std::function<void(Timer&)> cancelled;  ///< optional; after a cancel() that returned true
  std::function<void(Timer&)> stopped;    ///< optional; when the manager stops before the timer has ended
  std::string description = "timer";      ///< for thread dumps and the log
  CallContext context;                    ///< in which all three run
  /// Optional. It makes the timer repeat, whatever its period: after each expiry it gives the time of the next.
  std::function<TimePoint()> next_expiry;
};

class TimerManagerStopped : public std::logic_error {
 public:
  TimerManagerStopped() : std::logic_error("the timer manager is stopped") {}
};

class TimerEngine;

class TimerManager {
 public:
  /// `suspending` and `stopping` last until the listeners that run have returned.
  enum class State : std::uint8_t { running, suspending, suspended, stopping, stopped };

  TimerManager(io::AlarmClock& clock, std::shared_ptr<Executor> executor, Logger log,
               TimerRules rules = TimerRules::commonj);
  /// Stops, without waiting.
  ~TimerManager();
  TimerManager(const TimerManager&) = delete;
  TimerManager& operator=(const TimerManager&) = delete;

  /// Throws TimerManagerStopped, or std::invalid_argument for a negative period or no `expired` listener.
  std::shared_ptr<Timer> schedule(const TimerSchedule& schedule, TimerListener listener);

  /// Defers expiries; on resume() each overdue timer runs. Both throw TimerManagerStopped.
  void suspend();
  void resume();

  /// Permanent; false if it had been called before. Call it, and wait, before closing the executor: `stopped`
  /// listeners that a closed executor refuses are logged and do not run.
  bool stop();

  State state() const;

  /// False at the deadline. Throws TimerManagerStopped.
  bool wait_for_suspend(TimePoint deadline = never);
  /// False at the deadline. After true, nothing of this manager runs or is queued, and its listeners are destroyed.
  bool wait_for_stop(TimePoint deadline = never);

  /// Later runs go to `executor`. What is queued stays where it is, or moves over if it is refused there.
  void set_executor(std::shared_ptr<Executor> executor);

  /// Timers that have not ended.
  std::size_t size() const;

 private:
  std::shared_ptr<TimerEngine> engine_;
};

}  // namespace reeve::threads
