// Counts what is inside some part of an application, so that stopping can shut the door and wait. Thread-safe.
//
// Whoever waits may destroy the gate as soon as the wait has succeeded.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "server/support/clock.hpp"
#include "server/support/mutex.hpp"

namespace reeve::containers {

class Gate {
  struct Leave {
    void operator()(Gate* gate) const { gate->leave(); }
  };

 public:
  /// Null when the gate was closed.
  using Pass = std::unique_ptr<Gate, Leave>;

  Pass try_enter();

  /// Also through a closed gate: for those who know that the wait has not ended, as when they hold a pass.
  Pass enter();

  void close() { state_.fetch_or(closed); }
  bool is_closed() const { return (state_.load() & closed) != 0; }

  /// Closes, and waits until nobody is inside. False at the deadline.
  bool drain(TimePoint deadline = never) EXCLUDES(mutex_);

 private:
  static constexpr std::uint64_t closed = std::uint64_t{1} << 63U;

  void leave() EXCLUDES(mutex_);

  std::atomic<std::uint64_t> state_{0};  ///< the `closed` bit and the number inside
  Mutex mutex_;
  Condition emptied_;
};

}  // namespace reeve::containers
