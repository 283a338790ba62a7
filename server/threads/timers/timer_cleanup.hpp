// The task that finishes with timers that have ended: it calls their `cancelled` or `stopped` listeners, and destroys
// all their listeners. One task serves any number of timers. Internal to this folder.
//
// Thread-safe. Its mutex comes after the timer engine's and before the alarm clock's.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "server/support/mutex.hpp"
#include "server/threads/timers/timer_manager.hpp"

namespace reeve::threads {

/// How long a timer's task waits before it is submitted again, after its executor has refused it.
inline constexpr Duration timer_retry_delay = std::chrono::milliseconds(250);

struct EndedTimer {
  std::shared_ptr<Timer> timer;
  TimerListener listener;
  std::function<void(Timer&)> TimerListener::* final_listener = nullptr;  ///< null if none is to be called
};

class TimerCleanup final : public Task, public std::enable_shared_from_this<TimerCleanup> {
 public:
  TimerCleanup(io::AlarmClock& clock, std::shared_ptr<Executor> executor, Logger log);

  void add(EndedTimer timer) EXCLUDES(mutex_);
  void set_executor(std::shared_ptr<Executor> executor) EXCLUDES(mutex_);
  /// From now on, if the executor is closed, the final listeners are skipped instead of waiting for another executor.
  void stop() EXCLUDES(mutex_);

  bool is_idle() const EXCLUDES(mutex_);
  /// Also destroys the listeners that were skipped. Returns false at the deadline.
  bool wait_until_idle(TimePoint deadline) EXCLUDES(mutex_);

  void run() noexcept override;
  void complete() noexcept override { on_task_ended(std::nullopt); }
  void refuse(const Refusal& refusal) noexcept override { on_task_ended(refusal); }
  std::string describe() const override { return "the listeners of ended timers"; }

 private:
  void submit() EXCLUDES(mutex_);
  void on_task_ended(std::optional<Refusal> refusal) EXCLUDES(mutex_);

  io::AlarmClock& clock_;
  const Logger log_;

  mutable Mutex mutex_;
  Condition became_idle_;
  std::shared_ptr<Executor> executor_ GUARDED_BY(mutex_);
  std::shared_ptr<Executor> submitted_to_ GUARDED_BY(mutex_);
  std::shared_ptr<TimerCleanup> keep_alive_ GUARDED_BY(mutex_);  ///< null while it is idle
  std::vector<EndedTimer> ended_ GUARDED_BY(mutex_);
  std::vector<TimerListener> skipped_ GUARDED_BY(mutex_);
  bool stopping_ GUARDED_BY(mutex_) = false;

  io::Alarm alarm_;  ///< submits the task, so that add() calls no executor
};

/// Calls `function`, if it is set, in the listener's call context. Logs what it throws, and then returns false.
bool call_listener(const TimerListener& listener, const std::function<void(Timer&)>& function, Timer& timer,
                   const Logger& log);

}  // namespace reeve::threads
