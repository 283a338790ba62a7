// Sums up a snapshot of the threads for each executor.
#pragma once

#include <cstddef>
#include <unordered_map>
#include <vector>

#include "server/threads/thread_snapshot.hpp"

namespace reeve::admin {

struct ThreadUse {
  std::size_t busy = 0;  ///< includes the hogging and the stuck ones
  std::size_t hogging = 0;
  std::size_t stuck = 0;
  Duration running_time{};  ///< how long their tasks have run so far, in all

  ThreadUse& operator+=(const ThreadUse& more) {
    busy += more.busy;
    hogging += more.hogging;
    stuck += more.stuck;
    running_time += more.running_time;
    return *this;
  }
};

class ThreadUseTable {
 public:
  explicit ThreadUseTable(const std::vector<threads::ThreadSnapshot>& threads) {
    for (const threads::ThreadSnapshot& thread : threads) {
      if (thread.state == threads::ThreadState::idle) continue;
      by_executor_[thread.task.executor] += {.busy = 1,
                                             .hogging = thread.state == threads::ThreadState::hogging ? 1U : 0U,
                                             .stuck = thread.state == threads::ThreadState::stuck ? 1U : 0U,
                                             .running_time = thread.task.age};
    }
  }

  ThreadUse of(const threads::Executor& executor) const {
    const auto found = by_executor_.find(&executor);
    return found != by_executor_.end() ? found->second : ThreadUse{};
  }

 private:
  std::unordered_map<const threads::Executor*, ThreadUse> by_executor_;
};

}  // namespace reeve::admin
