#include "server/threads/timers/timer_engine.hpp"

#include <chrono>
#include <exception>
#include <utility>

namespace reeve::threads {

TimerEngine::TimerTask::TimerTask(std::shared_ptr<TimerEngine> owner, const TimerSchedule& when, TimerListener what)
    : engine(std::move(owner)),
      schedule(when),
      description(what.description),
      listener(std::move(what)),
      planned(when.first),
      alarm(engine->clock_, [this] { engine->submit(*this); }) {
  caller = listener.caller;
}

TimePoint TimerEngine::TimerTask::scheduled_time() const {
  const Lock lock{engine->mutex_};
  return planned;
}

TimerEngine::TimerEngine(io::AlarmClock& clock, std::shared_ptr<Executor> executor, Logger log, TimerRules rules)
    : clock_(clock), log_(std::move(log)), rules_(rules), executor_(std::move(executor)) {}

std::shared_ptr<Timer> TimerEngine::schedule(const TimerSchedule& schedule, TimerListener listener) {
  if (schedule.period < Duration::zero()) throw std::invalid_argument("a timer's period cannot be negative");
  if (!listener.expired) throw std::invalid_argument("a timer needs a listener");
  auto timer = std::make_shared<TimerTask>(shared_from_this(), schedule, std::move(listener));
  const Lock lock{mutex_};
  if (stopping_) throw TimerManagerStopped();
  timer->place = live_.insert(live_.end(), timer);
  timer->alarm.set(timer->planned);
  return timer;
}

void TimerEngine::submit(TimerTask& timer) {
  TimerRef held;
  std::shared_ptr<Executor> executor;
  {
    const Lock lock{mutex_};
    if (suspended_ || timer.ending != Ending::none || timer.submitted_to) return;
    timer.alarm.set(never);  // resume() may have set it again since it rang
    held = timer.shared_from_this();
    executor = timer.submitted_to = executor_;
  }
  if (const std::optional<Refusal> refusal = executor->submit(timer)) {
    on_task_ended(timer, refusal);
  } else if (timer.interest.load() == Task::Interest::none) {
    withdraw(timer);  // it ended before the executor had it to give back
  }
}

void TimerEngine::expire(TimerTask& timer) {
  const bool repeats = timer.schedule.period > Duration::zero();
  {
    const Lock lock{mutex_};
    if (suspended_ || timer.ending != Ending::none) return;
    if (!repeats) timer.ending = Ending::finished;
    ++expiring_;
  }
  const TimePoint began = clock_.now();
  const bool returned = call(timer, timer.listener.expired);
  if (!repeats) timer.listener = {};

  const Lock lock{mutex_};
  if (--expiring_ == 0) state_changed_.notify_all();
  if (timer.ending != Ending::none) return;
  if (!returned && rules_ == TimerRules::jdk) {
    timer.ending = Ending::finished;
    return;
  }
  timer.planned = next_run(timer.schedule, rules_, {timer.planned, began, clock_.now()});
}

bool TimerEngine::call(TimerTask& timer, const std::function<void(Timer&)>& listener) const {
  try {
    if (listener) listener(timer);
    return true;
  } catch (const std::exception& error) {
    log_.error("{} failed: {}", timer.description, error.what());
  } catch (...) {
    log_.error("{} failed with an exception of unknown type", timer.description);
  }
  return false;
}

void TimerEngine::on_task_ended(TimerTask& timer, std::optional<Refusal> refusal) {
  const TimerRef held = timer.shared_from_this();
  std::shared_ptr<Executor> executor;
  const Lock lock{mutex_};
  executor.swap(timer.submitted_to);
  if (timer.ending != Ending::none) {
    move_to_ended(timer);
  } else {
    timer.alarm.set(refusal && executor == executor_ ? retry_time(timer, *refusal) : timer.planned);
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

bool TimerEngine::cancel(TimerTask& timer) {
  {
    const Lock lock{mutex_};
    if (timer.ending != Ending::none) return false;
    end(timer, Ending::cancelled);
  }
  withdraw(timer);
  return true;
}

void TimerEngine::end(TimerTask& timer, Ending ending) {
  timer.ending = ending;
  timer.interest.store(Task::Interest::none);
  timer.alarm.set(never);
  if (!timer.submitted_to) move_to_ended(timer);
}

void TimerEngine::withdraw(TimerTask& timer) {
  std::shared_ptr<Executor> executor;
  {
    const Lock lock{mutex_};
    executor = timer.submitted_to;
  }
  if (executor && executor->withdraw(timer)) on_task_ended(timer, Refusal::abandoned);
}

void TimerEngine::set_suspended(bool suspended) {
  const Lock lock{mutex_};
  if (stopping_) throw TimerManagerStopped();
  const bool resuming = std::exchange(suspended_, suspended) && !suspended;
  state_changed_.notify_all();
  if (!resuming) return;
  for (const TimerRef& timer : live_) {
    if (!timer->submitted_to) timer->alarm.set(timer->planned);
  }
}

bool TimerEngine::stop() {
  std::vector<TimerRef> timers;
  {
    const Lock lock{mutex_};
    if (std::exchange(stopping_, true)) return false;
    timers.assign(live_.begin(), live_.end());
    for (const TimerRef& timer : timers) {
      if (timer->ending == Ending::none) end(*timer, Ending::stopped);
    }
    state_changed_.notify_all();
  }
  // Newest first, which is the end from which a pool searches its queue.
  for (; !timers.empty(); timers.pop_back()) withdraw(*timers.back());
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
  for (bool in_time = true;; in_time = state_changed_.wait(mutex_, deadline)) {
    if (stopping_) throw TimerManagerStopped();
    if (suspended_ && expiring_ == 0) return true;
    if (!in_time) return false;
  }
}

bool TimerEngine::wait_for_stop(TimePoint deadline) {
  std::vector<TimerListener> skipped;
  const Lock lock{mutex_};
  while (!is_stopped() && state_changed_.wait(mutex_, deadline)) {
  }
  skipped.swap(skipped_listeners_);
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
