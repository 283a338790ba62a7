#include "server/threads/timers/timer_engine.hpp"

#include <chrono>
#include <exception>
#include <utility>

namespace reeve::threads {

TimerEngine::Tick::Tick(std::shared_ptr<TimerEngine> owner, const TimerSchedule& when, TimerListener what)
    : engine(std::move(owner)),
      schedule(when),
      description(what.description),
      listener(std::move(what)),
      planned(when.first),
      alarm(engine->clock_, [this] { engine->offer(*this); }) {
  caller = listener.caller;
}

TimePoint TimerEngine::Tick::scheduled_time() const {
  const Lock lock{engine->mutex_};
  return planned;
}

TimerEngine::TimerEngine(io::AlarmClock& clock, std::shared_ptr<Executor> executor, Logger log, TimerRules rules)
    : clock_(clock), log_(std::move(log)), rules_(rules), executor_(std::move(executor)) {}

std::shared_ptr<Timer> TimerEngine::schedule(const TimerSchedule& schedule, TimerListener listener) {
  if (schedule.period < Duration::zero()) throw std::invalid_argument("a timer's period cannot be negative");
  if (!listener.expired) throw std::invalid_argument("a timer needs a listener");
  auto tick = std::make_shared<Tick>(shared_from_this(), schedule, std::move(listener));
  const Lock lock{mutex_};
  if (stopping_) throw TimerManagerStopped();
  tick->place = live_.insert(live_.end(), tick);
  tick->alarm.set(tick->planned);
  return tick;
}

void TimerEngine::offer(Tick& tick) {
  TickRef held;
  std::shared_ptr<Executor> executor;
  {
    const Lock lock{mutex_};
    if (suspended_ || tick.ending != Ending::none || tick.submitted_to) return;
    tick.alarm.set(never);  // resume() may have set it again since it rang
    held = tick.shared_from_this();
    executor = tick.submitted_to = executor_;
  }
  if (const std::optional<Refusal> refusal = executor->submit(tick)) {
    come_back(tick, refusal);
  } else if (tick.interest.load() == Task::Interest::none) {
    take_back(tick);  // it ended before the executor had it to give back
  }
}

void TimerEngine::expire(Tick& tick) {
  const bool repeats = tick.schedule.period > Duration::zero();
  {
    const Lock lock{mutex_};
    if (suspended_ || tick.ending != Ending::none) return;
    if (!repeats) tick.ending = Ending::spent;
    ++expiring_;
  }
  const TimePoint began = clock_.now();
  const bool returned = call(tick, tick.listener.expired);
  if (!repeats) tick.listener = {};

  const Lock lock{mutex_};
  if (--expiring_ == 0) quietened_.notify_all();
  if (tick.ending != Ending::none) return;
  if (!returned && rules_ == TimerRules::jdk) {
    tick.ending = Ending::spent;
    return;
  }
  tick.planned = next_run(tick.schedule, rules_, {tick.planned, began, clock_.now()});
}

bool TimerEngine::call(Tick& tick, const std::function<void(Timer&)>& listener) const {
  try {
    if (listener) listener(tick);
    return true;
  } catch (const std::exception& error) {
    log_.error("{} failed: {}", tick.description, error.what());
  } catch (...) {
    log_.error("{} failed with an exception of unknown type", tick.description);
  }
  return false;
}

void TimerEngine::come_back(Tick& tick, std::optional<Refusal> refusal) {
  const TickRef held = tick.shared_from_this();
  std::shared_ptr<Executor> executor;
  const Lock lock{mutex_};
  executor.swap(tick.submitted_to);
  if (tick.ending != Ending::none) {
    move_to_ended(tick);
  } else {
    tick.alarm.set(refusal && executor == executor_ ? retry_time(tick, *refusal) : tick.planned);
  }
}

TimePoint TimerEngine::retry_time(const Task& task, Refusal refusal) {
  constexpr auto between_offers = std::chrono::milliseconds(250);
  const TimePoint now = clock_.now();
  if (refusal_warnings_.allows(now)) {
    log_.warn("'{}' refused {}: {}. Timers run late until it has room", executor_->name(), task.describe(),
              scheduler::describe(refusal));
  }
  return now + between_offers;
}

bool TimerEngine::cancel(Tick& tick) {
  {
    const Lock lock{mutex_};
    if (tick.ending != Ending::none) return false;
    end(tick, Ending::cancelled);
  }
  take_back(tick);
  return true;
}

void TimerEngine::end(Tick& tick, Ending ending) {
  tick.ending = ending;
  tick.interest.store(Task::Interest::none);
  tick.alarm.set(never);
  if (!tick.submitted_to) move_to_ended(tick);
}

void TimerEngine::take_back(Tick& tick) {
  std::shared_ptr<Executor> executor;
  {
    const Lock lock{mutex_};
    executor = tick.submitted_to;
  }
  if (executor && executor->withdraw(tick)) come_back(tick, Refusal::abandoned);
}

void TimerEngine::set_suspended(bool suspended) {
  const Lock lock{mutex_};
  if (stopping_) throw TimerManagerStopped();
  const bool resuming = std::exchange(suspended_, suspended) && !suspended;
  quietened_.notify_all();
  if (!resuming) return;
  for (const TickRef& tick : live_) {
    if (!tick->submitted_to) tick->alarm.set(tick->planned);
  }
}

bool TimerEngine::stop() {
  std::vector<TickRef> ticks;
  {
    const Lock lock{mutex_};
    if (std::exchange(stopping_, true)) return false;
    ticks.assign(live_.begin(), live_.end());
    for (const TickRef& tick : ticks) {
      if (tick->ending == Ending::none) end(*tick, Ending::stopped);
    }
    quietened_.notify_all();
  }
  // Newest first, which is the end from which a pool searches its queue.
  for (; !ticks.empty(); ticks.pop_back()) take_back(*ticks.back());
  return true;
}

TimerManager::State TimerEngine::state() const {
  using State = TimerManager::State;
  const Lock lock{mutex_};
  if (stopping_) return is_stopped() ? State::stopped : State::stopping;
  if (suspended_) return expiring_ == 0 ? State::suspended : State::suspending;
  return State::running;
}

bool TimerEngine::wait_for_suspend(TimePoint deadline) {
  const Lock lock{mutex_};
  for (bool in_time = true;; in_time = quietened_.wait(mutex_, deadline)) {
    if (stopping_) throw TimerManagerStopped();
    if (suspended_ && expiring_ == 0) return true;
    if (!in_time) return false;
  }
}

bool TimerEngine::wait_for_stop(TimePoint deadline) {
  std::vector<TimerListener> unheard;
  const Lock lock{mutex_};
  while (!is_stopped() && quietened_.wait(mutex_, deadline)) {
  }
  unheard.swap(unheard_);
  return is_stopped();
}

void TimerEngine::set_executor(std::shared_ptr<Executor> executor) {
  const Lock lock{mutex_};
  executor_.swap(executor);
}

std::size_t TimerEngine::size() const {
  const Lock lock{mutex_};
  return live_.size();
}

}  // namespace reeve::threads
