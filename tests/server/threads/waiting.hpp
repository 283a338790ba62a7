// How a test waits for other threads.
#pragma once

#include <chrono>
#include <functional>
#include <thread>

#include <gtest/gtest.h>

#include "server/support/mutex.hpp"

namespace reeve::threads {

/// Only a guard against hangs.
inline TimePoint hang_guard() { return Clock::now() + std::chrono::seconds{30}; }

/// For states that nothing announces.
inline bool eventually(const std::function<bool()>& holds) {
  for (const TimePoint deadline = hang_guard(); !holds(); std::this_thread::sleep_for(std::chrono::microseconds{200})) {
    if (Clock::now() > deadline) return false;
  }
  return true;
}

class Gate {
 public:
  void open() {
    const Lock lock{mutex_};
    open_ = true;
    opened_.notify_all();
  }

  bool wait(TimePoint deadline = hang_guard()) {
    const Lock lock{mutex_};
    while (!open_ && opened_.wait(mutex_, deadline)) {
    }
    return open_;
  }

  /// Waits, and fails the test after a hang.
  void pass() { EXPECT_TRUE(wait()); }

  bool is_open() {
    const Lock lock{mutex_};
    return open_;
  }

 private:
  Mutex mutex_;
  Condition opened_;
  bool open_ GUARDED_BY(mutex_) = false;
};

}  // namespace reeve::threads
