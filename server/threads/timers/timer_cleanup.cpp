#include "server/threads/timers/timer_cleanup.hpp"

#include <exception>
#include <utility>

namespace reeve::threads {

bool call_listener(const TimerListener& listener, const std::function<void(Timer&)>& function, Timer& timer,
                   const Logger& log) {
  const CallScope scope{listener.context};
  try {
    if (function) function(timer);
    return true;
  } catch (const std::exception& error) {
    log.error("{} failed: {}", listener.description, error.what());
  } catch (...) {
    log.error("{} failed with an exception of unknown type", listener.description);
  }
  return false;
}

TimerCleanup::TimerCleanup(io::AlarmClock& clock, std::shared_ptr<Executor> executor, Logger log)
    : clock_(clock), log_(std::move(log)), executor_(std::move(executor)), alarm_(clock, [this] { submit(); }) {}

void TimerCleanup::add(EndedTimer timer) {
  const Lock lock{mutex_};
  ended_.push_back(std::move(timer));
  if (keep_alive_) return;
  keep_alive_ = shared_from_this();
  alarm_.set(clock_.now());
}

void TimerCleanup::set_executor(std::shared_ptr<Executor> executor) {
  const Lock lock{mutex_};
  executor_.swap(executor);
}

void TimerCleanup::stop() {
  const Lock lock{mutex_};
  stopping_ = true;
}

bool TimerCleanup::is_idle() const {
  const Lock lock{mutex_};
  return !keep_alive_;
}

bool TimerCleanup::wait_until_idle(TimePoint deadline) {
  std::vector<TimerListener> skipped;  // destroyed after the mutex has been released
  const Lock lock{mutex_};
  while (keep_alive_ && became_idle_.wait(mutex_, deadline)) {
  }
  skipped.swap(skipped_);
  return !keep_alive_;
}

void TimerCleanup::submit() {
  std::shared_ptr<Executor> executor;
  {
    const Lock lock{mutex_};
    executor = submitted_to_ = executor_;
  }
  if (const std::optional<Refusal> refusal = executor->submit(*this)) on_task_ended(refusal);
}

void TimerCleanup::run() noexcept {
  std::vector<EndedTimer> ended;
  {
    const Lock lock{mutex_};
    ended.swap(ended_);
  }
  for (EndedTimer& each : ended) {
    const TimerListener listener = std::exchange(each.listener, {});
    if (each.final_listener != nullptr) call_listener(listener, listener.*each.final_listener, *each.timer, log_);
  }
}

void TimerCleanup::on_task_ended(std::optional<Refusal> refusal) {
  // These three are destroyed after the mutex has been released.
  std::shared_ptr<TimerCleanup> self;
  std::shared_ptr<Executor> executor;
  std::vector<EndedTimer> skipped;

  const Lock lock{mutex_};
  executor.swap(submitted_to_);
  const bool refused = refusal && executor == executor_;
  if (refused && refusal == Refusal::stopped && stopping_) {
    log_.warn("the last listeners of {} timers did not run: '{}' was closed first", ended_.size(), executor->name());
    skipped.swap(ended_);
    for (EndedTimer& each : skipped) skipped_.push_back(std::exchange(each.listener, {}));
  }

  if (ended_.empty()) {
    self.swap(keep_alive_);
    became_idle_.notify_all();
  } else {
    alarm_.set(clock_.now() + (refused ? timer_retry_delay : Duration::zero()));
  }
}

}  // namespace reeve::threads
