// What becomes of a timer that has ended.
#include <utility>

#include "server/threads/timers/timer_engine.hpp"

namespace reeve::threads {

/// The caller holds a reference to `tick`.
void TimerEngine::move_to_ended(Tick& tick) {
  if (!tick.listener.expired) {  // a one-shot that has run has destroyed its listeners already
    live_.erase(tick.place);
    if (is_stopped()) quietened_.notify_all();
    return;
  }
  ended_.splice(ended_.end(), live_, tick.place);
  if (farewell_.keep_alive) return;
  farewell_.keep_alive = shared_from_this();
  farewell_.alarm.set(clock_.now());
}

void TimerEngine::offer_farewell() {
  std::shared_ptr<Executor> executor;
  {
    const Lock lock{mutex_};
    executor = farewell_.submitted_to = executor_;
  }
  if (const std::optional<Refusal> refusal = executor->submit(farewell_)) farewell_came_back(refusal);
}

void TimerEngine::see_off_ended() {
  std::list<TickRef> ended;
  {
    const Lock lock{mutex_};
    ended.swap(ended_);
  }
  for (const TickRef& tick : ended) {
    const TimerListener listener = std::exchange(tick->listener, {});
    if (tick->ending == Ending::cancelled) call(*tick, listener.cancelled);
    if (tick->ending == Ending::stopped) call(*tick, listener.stopped);
  }
}

void TimerEngine::farewell_came_back(std::optional<Refusal> refusal) {
  std::shared_ptr<TimerEngine> self;
  std::shared_ptr<Executor> executor;
  std::list<TickRef> unheard;
  const Lock lock{mutex_};
  executor.swap(farewell_.submitted_to);
  const bool refused = refusal && executor == executor_;

  if (refused && refusal == Refusal::stopped && stopping_) {
    log_.warn("the last listeners of {} timers did not run: '{}' was closed first", ended_.size(), executor->name());
    unheard.swap(ended_);
    for (const TickRef& tick : unheard) unheard_.push_back(std::exchange(tick->listener, {}));
  }

  if (ended_.empty()) {
    self.swap(farewell_.keep_alive);
    quietened_.notify_all();
  } else {
    farewell_.alarm.set(refused ? retry_time(farewell_, *refusal) : clock_.now());
  }
}

}  // namespace reeve::threads
