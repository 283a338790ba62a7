// An event loop, lent to a worker, which then reads requests and runs them with no hand-off in between.
//
// The event thread sleeps on a timer meanwhile. Each pass of the loop puts that timer off, and when it does fire the
// event thread takes the loop back. So a loop is never left alone for longer than the term, whatever the worker runs.
//
// Thread-safe. Once a loan is over it no longer refers to its loop, so a stuck worker may keep it for ever.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>

#include "server/support/clock.hpp"
#include "server/support/mutex.hpp"

namespace reeve::io {

class EventLoop;

class LoopLease {
 public:
  static constexpr Duration term = std::chrono::milliseconds(1);

  explicit LoopLease(EventLoop& loop) : loop_(loop) {}

  // For the borrower.

  bool is_over() const { return is_over_.load(std::memory_order_relaxed); }
  /// Waits for events, or for the end of the loan, and handles them.
  void run_pass() EXCLUDES(mutex_);
  void release() EXCLUDES(mutex_);

  // For the event thread.

  void begin() EXCLUDES(mutex_);
  /// Returns when the loop is the event thread's again: true if the borrower had left it alone for the whole term.
  bool await_end() EXCLUDES(mutex_);

 private:
  enum class Place : std::uint8_t { not_begun, away, in_pass };

  void renew(TimePoint now) REQUIRES(mutex_);
  void end_now() REQUIRES(mutex_);

  EventLoop& loop_;
  std::atomic<bool> is_over_{false};  ///< written under the mutex

  Mutex mutex_;
  Condition moved_;
  Place holder_ GUARDED_BY(mutex_) = Place::not_begun;
  TimePoint renewed_at_ GUARDED_BY(mutex_);
};

}  // namespace reeve::io
