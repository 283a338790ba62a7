// Bounds what this process allocates, through RLIMIT_DATA. Thread-safe.
//
// The kernel counts each thread's whole stack against that limit, used or not. The server decides how many
// threads there are, so the limit is raised by what each of them costs.
#pragma once

#include <malloc.h>
#include <pthread.h>
#include <sys/resource.h>

#include <algorithm>
#include <cstdint>

#include "modules/base/mutex.hpp"

namespace reeve::host {

class MemoryLimit {
 public:
  /// 0 for none.
  explicit MemoryLimit(std::uint64_t bytes) : bytes_(bytes) {
    pthread_attr_t defaults;
    ::pthread_getattr_default_np(&defaults);
    ::pthread_attr_getstacksize(&defaults, &stack_size_);
    ::pthread_attr_destroy(&defaults);
    // By default malloc makes up to eight arenas for each CPU, and each counts against the limit before it is used.
    if (bytes_ != 0) ::mallopt(M_ARENA_MAX, most_arenas);
  }

  void count_threads(int change) {
    if (bytes_ == 0) return;
    const Lock lock{mutex_};
    threads_ += change;
    most_threads_ = std::max(most_threads_, threads_);
    rlimit limit{};
    ::getrlimit(RLIMIT_DATA, &limit);
    const std::uint64_t stacks = std::min(most_threads_, threads_ + cached_stacks);
    limit.rlim_cur = std::min<rlim_t>(limit.rlim_max, bytes_ + stacks * stack_size_ + threads_ * buffers_of_thread);
    ::setrlimit(RLIMIT_DATA, &limit);
  }

 private:
  /// The C library keeps the stacks of a few threads that have ended.
  static constexpr std::uint64_t cached_stacks = 5;
  /// A thread's channel buffer and the stack for its crash report, with room for the calls that it serves.
  static constexpr std::uint64_t buffers_of_thread = std::uint64_t{112} << 10U;
  static constexpr int most_arenas = 8;

  const std::uint64_t bytes_;
  std::size_t stack_size_ = 0;
  Mutex mutex_;
  std::uint64_t threads_ GUARDED_BY(mutex_) = 0;
  std::uint64_t most_threads_ GUARDED_BY(mutex_) = 0;
};

}  // namespace reeve::host
