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
  class Tick;
  using TickRef = std::shared_ptr<Tick>;

  /// Why a timer runs no more.
  enum class Ending : std::uint8_t { none, spent, cancelled, stopped };

  /// A timer, and the task that is its next expiry.
  class Tick final : public Timer, public Task, public std::enable_shared_from_this<Tick> {
   public:
    Tick(std::shared_ptr<TimerEngine> owner, const TimerSchedule& when, TimerListener what);

    bool cancel() override { return engine->cancel(*this); }
    TimePoint scheduled_time() const override;

    void run() noexcept override { engine->expire(*this); }
    void complete() noexcept override { engine->come_back(*this, std::nullopt); }
    void refuse(const Refusal& refusal) noexcept override { engine->come_back(*this, refusal); }
    std::string describe() const override { return description; }

    const std::shared_ptr<TimerEngine> engine;
    const TimerSchedule schedule;
    const std::string description;
    TimerListener listener;  ///< only the one task that has the timer uses it

    // Guarded by the engine's mutex.
    TimePoint planned;
    Ending ending = Ending::none;
    std::shared_ptr<Executor> submitted_to;  ///< null unless an executor has it
    std::list<TickRef>::iterator place;

    io::Alarm alarm;  ///< last, so that its callback has returned before the rest goes
  };

  /// The one task that sees ended timers off: it calls their last listener and destroys their listeners.
  class Farewell final : public Task {
   public:
    explicit Farewell(TimerEngine& owner) : engine(owner), alarm(owner.clock_, [&owner] { owner.offer_farewell(); }) {}

    void run() noexcept override { engine.see_off_ended(); }
    void complete() noexcept override { engine.farewell_came_back(std::nullopt); }
    void refuse(const Refusal& refusal) noexcept override { engine.farewell_came_back(refusal); }
    std::string describe() const override { return "the listeners of ended timers"; }

    TimerEngine& engine;

    // Guarded by the engine's mutex.
    std::shared_ptr<TimerEngine> keep_alive;  ///< set from when it is called for until it has no more to do
    std::shared_ptr<Executor> submitted_to;

    io::Alarm alarm;
  };

  void offer(Tick& tick);
  void expire(Tick& tick);
  void come_back(Tick& tick, std::optional<Refusal> refusal);
  bool cancel(Tick& tick);
  void end(Tick& tick, Ending ending) REQUIRES(mutex_);
  void move_to_ended(Tick& tick) REQUIRES(mutex_);
  void take_back(Tick& tick);
  bool call(Tick& tick, const std::function<void(Timer&)>& listener) const;
  TimePoint retry_time(const Task& task, Refusal refusal) REQUIRES(mutex_);

  void offer_farewell();
  void see_off_ended();
  void farewell_came_back(std::optional<Refusal> refusal);

  bool is_stopped() const REQUIRES(mutex_) { return stopping_ && live_.empty() && !farewell_.keep_alive; }

  io::AlarmClock& clock_;
  const Logger log_;
  const TimerRules rules_;

  mutable Mutex mutex_;
  Condition quietened_;
  std::shared_ptr<Executor> executor_ GUARDED_BY(mutex_);
  std::list<TickRef> live_ GUARDED_BY(mutex_);
  std::list<TickRef> ended_ GUARDED_BY(mutex_);            ///< waiting for the farewell
  std::vector<TimerListener> unheard_ GUARDED_BY(mutex_);  ///< of timers whose farewell a closed executor refused
  std::size_t expiring_ GUARDED_BY(mutex_) = 0;
  bool suspended_ GUARDED_BY(mutex_) = false;
  bool stopping_ GUARDED_BY(mutex_) = false;
  Throttle refusal_warnings_{std::chrono::minutes(1)};
  Farewell farewell_{*this};
};

}  // namespace reeve::threads
