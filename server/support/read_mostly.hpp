// A value that is read for every request and seldom changed. Thread-safe.
//
// Each reading thread locks a mutex that few other threads use, or none, and a writer locks them all. So readers do not
// wait for each other. Unlike a snapshot it is never out of date: when write() returns, nobody sees the old value.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <mutex>

#include "server/support/mutex.hpp"

namespace reeve {

template <typename Value>
class ReadMostly {
 public:
  // Each calls `use` with the value, and returns a copy of its result. `use` must call neither of the two.

  template <typename Use>
  auto read(Use use) const {
    static std::atomic<std::size_t> threads_seen{0};
    thread_local const std::size_t own = threads_seen++ % mutex_count;
    const Lock lock{mutexes_[own].mutex};
    return use(value_);
  }

  template <typename Use>
  auto write(Use use) {
    std::array<std::unique_lock<Mutex>, mutex_count> locks;
    for (std::size_t index = 0; index < mutex_count; ++index) locks[index] = std::unique_lock{mutexes_[index].mutex};
    return use(value_);
  }

 private:
  static constexpr std::size_t mutex_count = 32;

  struct alignas(64) OnItsOwnCacheLine {
    Mutex mutex;
  };

  mutable std::array<OnItsOwnCacheLine, mutex_count> mutexes_;
  Value value_{};
};

}  // namespace reeve
