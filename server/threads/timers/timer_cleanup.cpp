// What becomes of a timer that has ended.
#include <utility>

#include "server/threads/timers/timer_engine.hpp"

namespace reeve::threads {

/// The caller holds a reference to `tick`.
void TimerEngine::move_to_ended(TimerTask& timer) {
  if (!timer.listener.expired) {  // a one-shot that has run has destroyed its listeners already
    live_.erase(timer.place);
    if (is_stopped()) state_changed_.notify_all();
    return;
  }
  ended_.splice(ended_.end(), live_, timer.place);
  if (cleanup_.keep_alive) return;
  cleanup_.keep_alive = shared_from_this();
  cleanup_.alarm.set(clock_.now());
}

void TimerEngine::submit_cleanup() {
  std::shared_ptr<Executor> executor;
  {
    const Lock lock{mutex_};
    executor = cleanup_.submitted_to = executor_;
  }
  if (const std::optional<Refusal> refusal = executor->submit(cleanup_)) on_cleanup_ended(refusal);
}

void TimerEngine::run_final_listeners() {
  std::list<TimerRef> ended;
  {
    const Lock lock{mutex_};
    ended.swap(ended_);
  }
  for (const TimerRef& timer : ended) {
    const TimerListener listener = std::exchange(timer->listener, {});
    if (timer->ending == Ending::cancelled) call(*timer, listener.cancelled);
    if (timer->ending == Ending::stopped) call(*timer, listener.stopped);
  }
}

void TimerEngine::on_cleanup_ended(std::optional<Refusal> refusal) {
  std::shared_ptr<TimerEngine> self;
  std::shared_ptr<Executor> executor;
  std::list<TimerRef> skipped;
  const Lock lock{mutex_};
  executor.swap(cleanup_.submitted_to);
  const bool refused = refusal && executor == executor_;

  if (refused && refusal == Refusal::stopped && stopping_) {
    log_.warn("the last listeners of {} timers did not run: '{}' was closed first", ended_.size(), executor->name());
    skipped.swap(ended_);
    for (const TimerRef& timer : skipped) skipped_listeners_.push_back(std::exchange(timer->listener, {}));
  }

  if (ended_.empty()) {
    self.swap(cleanup_.keep_alive);
    state_changed_.notify_all();
  } else {
    cleanup_.alarm.set(refused ? retry_time(cleanup_, *refusal) : clock_.now());
  }
}

}  // namespace reeve::threads
