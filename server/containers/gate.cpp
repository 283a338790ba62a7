#include "server/containers/gate.hpp"

namespace reeve::containers {

Gate::Pass Gate::try_enter() {
  for (std::uint64_t state = state_.load(); (state & closed) == 0;) {
    if (state_.compare_exchange_weak(state, state + 1)) return Pass{this};
  }
  return nullptr;
}

Gate::Pass Gate::enter() {
  ++state_;
  return Pass{this};
}

void Gate::leave() {
  for (std::uint64_t state = state_.load(); (state & closed) == 0;) {
    if (state_.compare_exchange_weak(state, state - 1)) return;
  }
  // Under the mutex, so that a waiter cannot see the gate empty and destroy it before it has been notified.
  const Lock lock{mutex_};
  if (--state_ == closed) emptied_.notify_all();
}

bool Gate::drain(TimePoint deadline) {
  close();
  const Lock lock{mutex_};
  while (state_ != closed) {
    if (!emptied_.wait(mutex_, deadline)) return state_ == closed;
  }
  return true;
}

}  // namespace reeve::containers
