// Finds out whether running tasks are using a CPU or are blocked. Not thread-safe, and internal to this folder.
#pragma once

#include <span>
#include <vector>

#include "server/scheduler/scheduler.hpp"

namespace reeve::threads {

class Sampler {
 public:
  /// Asks the scheduler which tasks to look at. Call it under the pool's mutex.
  void choose(scheduler::Scheduler& scheduler);
  /// Reads their threads' states from /proc. Call it without the mutex.
  void read();
  /// For Scheduler::observe().
  std::span<const scheduler::Sample> samples() const { return samples_; }

 private:
  std::vector<scheduler::Sample> samples_;
  std::vector<scheduler::ThreadId> remote_threads_;  ///< one for each sample
};

}  // namespace reeve::threads
