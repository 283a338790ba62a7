// The running tasks, and which of them the monitor should look at next. Not thread-safe.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "server/scheduler/model.hpp"

namespace reeve::scheduler {

/// Asks whether a running task is using a CPU or is blocked. The pool fills in the answer.
struct Sample {
  Run* run;
  std::uint64_t serial;
  ThreadId thread;
  std::optional<bool> runnable;  ///< empty if the system would not say
};

class RunTable {
 public:
  auto begin() const { return running_.begin(); }
  auto end() const { return running_.end(); }

  /// The address stays valid as long as the table, since a removed Run is kept for reuse.
  Run& add(const Run& run);
  void remove(Run& run);

  /// Chooses a bounded number of tasks, those that were sampled longest ago first.
  void choose_samples(TimePoint now, std::vector<Sample>& samples);

 private:
  IntrusiveList<Run, &Run::hook> running_;
  IntrusiveList<Run, &Run::hook> spare_;
  std::deque<Run> storage_;
};

}  // namespace reeve::scheduler
