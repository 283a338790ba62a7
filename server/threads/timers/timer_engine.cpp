#include "server/threads/timers/timer_engine.hpp"

#include <algorithm>
#include <utility>
#include <vector>

namespace reeve::threads {
namespace {

constexpr int timers_per_batch = 32;

}  // namespace

TimerEngine::TimerTask::TimerTask(std::shared_ptr<TimerEngine> owner, const TimerSchedule& when, TimerListener what)
    : engine(std::move(owner)),
      schedule(when),
      description(what.description),
      listener(std::move(what)),
      planned(when.first) {
  set_context(listener.context);
}

TimePoint TimerEngine::TimerTask::scheduled_time() const {
  const Lock lock{engine->mutex_};
  return planned;
}

TimerEngine::TimerEngine(io::AlarmClock& clock, std::shared_ptr<Executor> executor, Logger log, TimerRules rules)
    : clock_(clock),
      log_(std::move(log)),
      rules_(rules),
      cleanup_(std::make_shared<TimerCleanup>(clock, executor, log_)),
      executor_(std::move(executor)),
      alarm_(clock, [this] {
        if (const auto self = weak_from_this().lock()) self->submit_due_timers();
      }) {}

std::shared_ptr<Timer> TimerEngine::schedule(const TimerSchedule& schedule, TimerListener listener) {
  if (schedule.period < Duration::zero()) throw std::invalid_argument("a timer's period cannot be negative");
  if (!listener.expired) throw std::invalid_argument("a timer needs a listener");
  auto timer = std::make_shared<TimerTask>(shared_from_this(), schedule, std::move(listener));
  const Lock lock{mutex_};
  if (stopping_) throw TimerManagerStopped();
  timer->in_live = live_.insert(live_.end(), timer);
  add_waiting(*timer);
  update_alarm();
  return timer;
}

void TimerEngine::add_waiting(TimerTask& timer) { timer.in_waiting = waiting_.emplace(timer.planned, &timer); }

/// Only ever brings the alarm forward. One that rings too early finds nothing due, and is set again.
void TimerEngine::update_alarm() {
  if (suspended_ || waiting_.empty()) return;
  // An overdue timer counts as due now, which puts this engine behind the alarms that are already due.
  const TimePoint time = std::max({waiting_.begin()->first, paused_until_, clock_.now()});
  if (time >= alarm_time_) return;
  alarm_time_ = time;
  alarm_.set(time);
}

void TimerEngine::submit_due_timers() {
  for (int submitted = 0;; ++submitted) {
    TimerRef timer;
    std::shared_ptr<Executor> executor;
    {
      const Lock lock{mutex_};
      if (submitted < timers_per_batch) timer = take_due_timer();
      if (!timer) {
        alarm_time_ = never;
        update_alarm();
        return;
      }
      executor = timer->submitted_to = executor_;
    }
    if (const std::optional<Refusal> refusal = executor->submit(*timer)) {
      on_task_ended(*timer, refusal);
    } else if (timer->interest.load() == Task::Interest::none) {
      withdraw(*timer);  // it was cancelled before the executor had it, so that attempt to withdraw it failed
    }
  }
}

TimerEngine::TimerRef TimerEngine::take_due_timer() {
  if (suspended_ || waiting_.empty() || std::max(waiting_.begin()->first, paused_until_) > clock_.now()) return nullptr;
  return waiting_.extract(waiting_.begin()).mapped()->shared_from_this();
}

void TimerEngine::expire(TimerTask& timer) {
  const bool repeats = timer.schedule.period > Duration::zero() || timer.listener.next_expiry;
  {
    const Lock lock{mutex_};
    if (suspended_ || timer.ending != Ending::none) return;
    if (!repeats) timer.ending = Ending::finished;
    ++expiring_;
  }
  const TimePoint began = clock_.now();
  const bool returned = call_listener(timer.listener, timer.listener.expired, timer, log_);
  if (!repeats) timer.listener = {};
  const auto chosen = timer.listener.next_expiry ? std::optional{timer.listener.next_expiry()} : std::nullopt;

  const Lock lock{mutex_};
  if (--expiring_ == 0) state_changed_.notify_all();
  if (timer.ending != Ending::none) return;
  if (!returned && rules_ == TimerRules::jdk) {
    timer.ending = Ending::finished;
    return;
  }
  timer.planned = chosen ? *chosen : next_run(timer.schedule, rules_, {timer.planned, began, clock_.now()});
}

void TimerEngine::on_task_ended(TimerTask& timer, std::optional<Refusal> refusal) {
  // These two are destroyed after the mutex has been released.
  const TimerRef keep_alive = timer.shared_from_this();
  std::shared_ptr<Executor> executor;

  const Lock lock{mutex_};
  executor.swap(timer.submitted_to);
  if (!refusal) paused_until_ = {};  // the task has left room for another
  if (timer.ending != Ending::none) {
    remove(timer);
  } else {
    if (refusal && executor == executor_) pause_after(*refusal, timer);
    add_waiting(timer);
  }
  update_alarm();
}

void TimerEngine::pause_after(Refusal refusal, const TimerTask& timer) {
  const TimePoint now = clock_.now();
  paused_until_ = now + timer_retry_delay;
  if (!refusal_warnings_.allows(now)) return;
  log_.warn("'{}' refused {}: {}. Timers run late until it has room", executor_->name(), timer.description,
            scheduler::describe(refusal));
}

bool TimerEngine::cancel(TimerTask& timer) {
  const TimerRef keep_alive = timer.shared_from_this();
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
  if (timer.submitted_to) return;  // on_task_ended() will remove it
  waiting_.erase(timer.in_waiting);
  remove(timer);
}

/// The caller holds a reference to `timer`.
void TimerEngine::remove(TimerTask& timer) {
  if (timer.listener.expired) {  // a one-shot timer that has run has already destroyed its listeners
    EndedTimer ended{.timer = timer.shared_from_this(), .listener = std::exchange(timer.listener, {})};
    if (timer.ending == Ending::cancelled) ended.final_listener = &TimerListener::cancelled;
    if (timer.ending == Ending::stopped) ended.final_listener = &TimerListener::stopped;
    cleanup_->add(std::move(ended));
  }
  live_.erase(timer.in_live);
  if (stopping_ && live_.empty()) state_changed_.notify_all();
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
  suspended_ = suspended;
  state_changed_.notify_all();
  update_alarm();
}

bool TimerEngine::stop() {
  std::vector<TimerRef> timers;
  {
    const Lock lock{mutex_};
    if (std::exchange(stopping_, true)) return false;
    cleanup_->stop();
    alarm_.set(never);
    timers.assign(live_.begin(), live_.end());
    for (const TimerRef& timer : timers) {
      if (timer->ending == Ending::none) end(*timer, Ending::stopped);
    }
    state_changed_.notify_all();
  }
  // Newest first, because a named pool searches its queue from the back.
  for (; !timers.empty(); timers.pop_back()) withdraw(*timers.back());
  return true;
}

TimerManager::State TimerEngine::state() const {
  using State = TimerManager::State;
  const Lock lock{mutex_};
  if (stopping_) return live_.empty() && cleanup_->is_idle() ? State::stopped : State::stopping;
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
  {
    const Lock lock{mutex_};
    for (bool in_time = true; !stopping_ || !live_.empty(); in_time = state_changed_.wait(mutex_, deadline)) {
      if (!in_time) return false;
    }
  }
  return cleanup_->wait_until_idle(deadline);
}

void TimerEngine::set_executor(std::shared_ptr<Executor> executor) {
  cleanup_->set_executor(executor);
  const Lock lock{mutex_};
  executor_.swap(executor);
  paused_until_ = {};
  update_alarm();
}

std::size_t TimerEngine::size() const {
  const Lock lock{mutex_};
  return live_.size();
}

}  // namespace reeve::threads
