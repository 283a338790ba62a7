// What a waiter sleeps on: it counts jobs as they end. Thread-safe. Its mutex comes after a job's, and is a leaf.
#pragma once

#include <cstddef>
#include <span>

#include "server/support/mutex.hpp"
#include "server/threads/self_tuning/job.hpp"

namespace reeve::threads {

class Countdown {
 public:
  Countdown(std::span<Job* const> jobs, WaitFor mode);
  ~Countdown();
  Countdown(const Countdown&) = delete;
  Countdown& operator=(const Countdown&) = delete;

  bool is_done() const;

  /// Returns when done, when interrupted, or at the deadline. An interrupt that came first is not lost.
  void sleep(TimePoint deadline);
  void interrupt();

  void count_one();

 private:
  const std::span<Job* const> jobs_;

  mutable Mutex mutex_;
  Condition changed_;
  std::size_t remaining_ GUARDED_BY(mutex_);
  bool interrupted_ GUARDED_BY(mutex_) = false;
};

}  // namespace reeve::threads
