// One version's instance of a work manager: its queue, counters and state. Thread-safe.
#pragma once

#include <cstddef>
#include <list>
#include <optional>
#include <string>

#include "server/accounts/statement.hpp"
#include "server/scheduler/settings.hpp"
#include "server/scheduler/status.hpp"
#include "server/threads/executor.hpp"

namespace reeve::scheduler {
struct WorkManagerState;
}

namespace reeve::threads {

using scheduler::Diagnosis;
using scheduler::WorkManagerSettings;

class PoolCore;
class SchedulerLock;
class SelfTuningPool;

/// What a work manager's constraints say now; none where there is no constraint.
struct ConstraintCounts {
  std::optional<std::size_t> min_threads;
  std::optional<std::size_t> max_threads;
  std::optional<std::size_t> capacity;
};

class WorkManager final : public Executor {
 public:
  /// The work managers of one `owner` share its accounts for threads and for shared capacity. `pool` outlives this.
  WorkManager(SelfTuningPool& pool, std::string name, const accounts::Owner& owner, WorkManagerSettings settings = {});
  ~WorkManager() override;

  /// Queued work is kept, in order. It and the running work count against the new constraints from now on.
  void change(WorkManagerSettings settings);

  ConstraintCounts counts() const;
  /// If `component` is not null, the question is about the next task of that component.
  Diagnosis why(const void* component = nullptr) const;

  bool submit_after_pass(Task& task) override;
  std::optional<Refusal> refusal_now(const Task& task) override;
  bool withdraw(Task& task) override;
  CapacityHold hold_capacity(Task& running) override;
  void close() override;
  ExecutorCounters counters() const override;

 private:
  std::optional<Refusal> admit(Task& task, WhenFull when_full) override;
  void release(scheduler::HeldPlace& place) override;
  static void admit_tasks_of_pass();
  void admit_or_refuse(SchedulerLock& lock, Task& task);
  bool refuses_for_stuck_threads(const SchedulerLock& lock, const Task& task);
  void publish_key_source();

  PoolCore& core_;
  scheduler::WorkManagerState& state_;           ///< guarded by the pool's mutex
  std::list<scheduler::KeySource> key_sources_;  ///< all that it has ever had; guarded by the same
};

}  // namespace reeve::threads
