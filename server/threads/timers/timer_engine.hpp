// The state of a TimerManager. Its timers share it, so that the manager can go without waiting for them. Internal to
// this folder.
//
// The engine keeps its waiting timers in a queue of its own, and sets one alarm for the earliest. It submits them in
// small batches, and stops at the first refusal. So however many timers an application has, it puts a bounded amount of
// work ahead of the other alarms in the server.
//
// One mutex guards the engine and all its timers. It comes before the cleanup's and the alarm clock's, and is held in
// no call of an executor or a listener.
#pragma once

#include <chrono>
#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "server/support/mutex.hpp"
#include "server/support/throttle.hpp"
#include "server/threads/timers/timer_cleanup.hpp"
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
  using WaitingTimers = std::multimap<TimePoint, TimerTask*>;

  /// Why a timer runs no more.
  enum class Ending : std::uint8_t { none, finished, cancelled, stopped };

  /// A timer, which is also the task for its next expiry.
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
    TimerListener listener;  ///< while the timer is submitted, only its task uses this

    // Guarded by the engine's mutex.
    TimePoint planned;
    Ending ending = Ending::none;
    std::shared_ptr<Executor> submitted_to;  ///< null unless an executor has it
    std::list<TimerRef>::iterator in_live;
    WaitingTimers::iterator in_waiting;  ///< valid if it has neither ended nor been submitted
  };

  void add_waiting(TimerTask& timer) REQUIRES(mutex_);
  void update_alarm() REQUIRES(mutex_);
  void submit_due_timers() EXCLUDES(mutex_);
  TimerRef take_due_timer() REQUIRES(mutex_);
  void expire(TimerTask& timer);
  void on_task_ended(TimerTask& timer, std::optional<Refusal> refusal);
  void pause_after(Refusal refusal, const TimerTask& timer) REQUIRES(mutex_);
  bool cancel(TimerTask& timer);
  void end(TimerTask& timer, Ending ending) REQUIRES(mutex_);
  void remove(TimerTask& timer) REQUIRES(mutex_);
  void withdraw(TimerTask& timer);

  io::AlarmClock& clock_;
  const Logger log_;
  const TimerRules rules_;
  const std::shared_ptr<TimerCleanup> cleanup_;

  mutable Mutex mutex_;
  Condition state_changed_;
  std::shared_ptr<Executor> executor_ GUARDED_BY(mutex_);
  std::list<TimerRef> live_ GUARDED_BY(mutex_);  ///< the timers that wait or have been submitted
  WaitingTimers waiting_ GUARDED_BY(mutex_);     ///< by planned time
  TimePoint paused_until_ GUARDED_BY(mutex_);    ///< nothing is submitted until then, after a refusal
  TimePoint alarm_time_ GUARDED_BY(mutex_) = never;
  std::size_t expiring_ GUARDED_BY(mutex_) = 0;
  bool suspended_ GUARDED_BY(mutex_) = false;
  bool stopping_ GUARDED_BY(mutex_) = false;
  Throttle refusal_warnings_{std::chrono::minutes(1)};

  io::Alarm alarm_;  ///< last, so that its callback has returned before the rest is destroyed
};

}  // namespace reeve::threads
