// Counts the calls that are in progress in some part of an application. To stop that part, close the gate, which
// refuses new calls, and wait for the count to reach zero. Thread-safe.
//
// The gate may be destroyed as soon as drain() has returned true.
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
  /// Counts as one call until it is destroyed.
  using Pass = std::unique_ptr<Gate, Leave>;

  /// Returns null if the gate is closed.
  Pass try_enter();

  /// Enters even if the gate is closed. The caller must know that drain() has not returned, as it does if it holds
  /// another pass.
  Pass enter();

  void close() { state_.fetch_or(closed); }
  bool is_closed() const { return (state_.load() & closed) != 0; }

  /// Closes the gate and waits until no pass is left. Returns false if the deadline came first.
  bool drain(TimePoint deadline = never) EXCLUDES(mutex_);

 private:
  static constexpr std::uint64_t closed = std::uint64_t{1} << 63U;

  void leave() EXCLUDES(mutex_);

  std::atomic<std::uint64_t> state_{0};  ///< the `closed` bit and the number of passes
  Mutex mutex_;
  Condition emptied_;
};

}  // namespace reeve::containers
