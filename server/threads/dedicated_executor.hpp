// Gives each task a worker of its own, which ends with it: for daemon work, and for hooks that must run whatever the
// pools are doing. Nothing ever waits in it. Thread-safe.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "server/support/mutex.hpp"
#include "server/support/thread_factory.hpp"
#include "server/threads/executor.hpp"
#include "server/threads/workers.hpp"

namespace reeve::threads {

class DedicatedExecutor final : public Executor {
 public:
  /// Copies of a factory share its numbering.
  DedicatedExecutor(Workers& workers, ThreadFactory factory, std::string name, std::string application,
                    bool ignore_stuck_threads);

  bool withdraw(Task&) override { return false; }
  void close() override;
  ExecutorCounters counters() const override;

 private:
  std::optional<Refusal> admit(Task& task, WhenFull when_full) override;
  void run_on(Worker& worker, Task& task);

  Workers& workers_;
  ThreadFactory factory_;

  mutable Mutex mutex_;
  ExecutorCounters counters_ GUARDED_BY(mutex_);
  bool closed_ GUARDED_BY(mutex_) = false;
};

}  // namespace reeve::threads
