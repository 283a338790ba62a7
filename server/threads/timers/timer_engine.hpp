// The state of a TimerManager, shared with its timers and its tasks so that none has to wait for another to go.
//
// One mutex guards the engine and all its timers. It comes before the alarm clock's, and is held in no call of an
// executor or a listener. No timer is destroyed under it, since that waits for the timer's alarm.
#pragma once

#include <chrono>
#include <cstdint>
#include <list>
#include <memory>
#include <vector>

#include "server/support/mutex.hpp"
#include "server/support/throttle.hpp"
#include "server/threads/timers/timer_manager.hpp"

namespace reeve::threads {

class TimerEngine : public std::enable_shared_from_this<TimerEngine> {
 public:
  TimerEngine(io::AlarmClock& clock, std::shared_ptr<Executor> executor, Logger log, TimerRules rules);

  std::shared_ptr<Timer> schedule(const TimerSchedule& schedule, TimerListener listener);
  void set_suspended(bool suspended);
  bool stop();
  TimerManager::State state() const;
  bool wait_for_suspend(TimePoint deadline);
  bool wait_for_stop(TimePoint deadline);
  void set_executor(std::shared_ptr<Executor> executor);
  std::size_t size() const;

 private:
  class TimerTask;
  using TimerRef = std::shared_ptr<TimerTask>;

  /// Why a timer runs no more.
  enum class Ending : std::uint8_t { none, finished, cancelled, stopped };

  /// A timer, and the task that is its next expiry.
  class TimerTask final : public Timer, public Task, public std::enable_shared_from_this<TimerTask> {
   public:
    TimerTask(std::shared_ptr<TimerEngine> owner, const TimerSchedule& when, TimerListener what);

    bool cancel() override { return engine->cancel(*this); }
    TimePoint scheduled_time() const override;

    void run() noexcept override { engine->expire(*this); }
    void complete() noexcept override { engine->on_task_ended(*this, std::nullopt); }
    void refuse(const Refusal& refusal) noexcept override { engine->on_task_ended(*this, refusal); }
    std::string describe() const override { return description; }

    const std::shared_ptr<TimerEngine> engine;
    const TimerSchedule schedule;
    const std::string description;
    TimerListener listener;  ///< only the one task that has the timer uses it

    // Guarded by the engine's mutex.
    TimePoint planned;
    Ending ending = Ending::none;
    std::shared_ptr<Executor> submitted_to;  ///< null unless an executor has it
    std::list<TimerRef>::iterator place;

    io::Alarm alarm;  ///< last, so that its callback has returned before the rest goes
  };

  /// The one task that sees ended timers off: it calls their last listener and destroys their listeners.
  class CleanupTask final : public Task {
   public:
    explicit CleanupTask(TimerEngine& owner)
        : engine(owner), alarm(owner.clock_, [&owner] { owner.submit_cleanup(); }) {}

    void run() noexcept override { engine.run_final_listeners(); }
    void complete() noexcept override { engine.on_cleanup_ended(std::nullopt); }
    void refuse(const Refusal& refusal) noexcept override { engine.on_cleanup_ended(refusal); }
    std::string describe() const override { return "the listeners of ended timers"; }

    TimerEngine& engine;

    // Guarded by the engine's mutex.
    std::shared_ptr<TimerEngine> keep_alive;  ///< set from when it is called for until it has no more to do
    std::shared_ptr<Executor> submitted_to;

    io::Alarm alarm;
  };

  void submit(TimerTask& timer);
  void expire(TimerTask& timer);
  void on_task_ended(TimerTask& timer, std::optional<Refusal> refusal);
  bool cancel(TimerTask& timer);
  void end(TimerTask& timer, Ending ending) REQUIRES(mutex_);
  void move_to_ended(TimerTask& timer) REQUIRES(mutex_);
  void withdraw(TimerTask& timer);
  bool call(TimerTask& timer, const std::function<void(Timer&)>& listener) const;
  TimePoint retry_time(const Task& task, Refusal refusal) REQUIRES(mutex_);

  void submit_cleanup();
  void run_final_listeners();
  void on_cleanup_ended(std::optional<Refusal> refusal);

  bool is_stopped() const REQUIRES(mutex_) { return stopping_ && live_.empty() && !cleanup_.keep_alive; }

  io::AlarmClock& clock_;
  const Logger log_;
  const TimerRules rules_;

  mutable Mutex mutex_;
  Condition state_changed_;
  std::shared_ptr<Executor> executor_ GUARDED_BY(mutex_);
  std::list<TimerRef> live_ GUARDED_BY(mutex_);
  std::list<TimerRef> ended_ GUARDED_BY(mutex_);  ///< waiting for the farewell
  std::vector<TimerListener> skipped_listeners_
      GUARDED_BY(mutex_);  ///< of timers whose farewell a closed executor refused
  std::size_t expiring_ GUARDED_BY(mutex_) = 0;
  bool suspended_ GUARDED_BY(mutex_) = false;
  bool stopping_ GUARDED_BY(mutex_) = false;
  Throttle refusal_warnings_{std::chrono::minutes(1)};
  CleanupTask cleanup_{*this};
};

}  // namespace reeve::threads
