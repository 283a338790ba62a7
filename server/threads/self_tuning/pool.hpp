// The one pool that runs the tasks of all work managers. The request classes and constraints that they share are also
// made and changed here.
//
// Thread-safe. No call waits behind work: each takes the pool's one mutex, which is never held while a task runs.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "server/accounts/statement.hpp"
#include "server/scheduler/settings.hpp"
#include "server/scheduler/status.hpp"
#include "server/scheduler/task_log.hpp"
#include "server/support/log.hpp"
#include "server/support/thread_factory.hpp"
#include "server/threads/self_tuning/job.hpp"
#include "server/threads/self_tuning/sensor.hpp"

namespace reeve::threads {

using scheduler::ClassSettings;
using scheduler::ConstraintKind;
using scheduler::ConstraintRef;
using scheduler::ConstraintSettings;
using scheduler::PoolSettings;
using scheduler::PoolStatus;
using scheduler::RequestClassRef;

class PoolCore;
class Monitor;
class Workers;

class SelfTuningPool {
 public:
  /// `workers` and `factory` outlive the pool.
  SelfTuningPool(Workers& workers, ThreadFactory& factory, const PoolSettings& settings, Logger log = {},
                 Sensor sensor = Sensor{});

  /// Waits for the pool's threads to leave it. Every work manager must be gone.
  ~SelfTuningPool();

  /// `application` is where it was declared, for status; empty for the domain.
  RequestClassRef make_class(std::string name, std::string application, ClassSettings settings);
  ConstraintRef make_constraint(ConstraintKind kind, std::string name, std::string application,
                                const ConstraintSettings& settings);

  /// A change is in effect on return, also for queued tasks. If a limit is lowered, running tasks still finish. A class
  /// may change its kind.
  void change(const RequestClassRef& request_class, ClassSettings settings);
  void change(const ConstraintRef& constraint, const ConstraintSettings& settings);
  void change(const PoolSettings& settings);

  /// Counts CPU time that an application used outside its tasks, as on threads of its own, against its fair share.
  void charge_cpu(const std::string& application, Duration cpu);

  PoolStatus status() const;
  /// The tasks that have ended, from a position in the log on.
  scheduler::TaskLogExcerpt recent_tasks(std::uint64_t from) const;
  /// Who uses the threads and the shared capacity.
  std::vector<accounts::Statement> statements() const;

  /// Blocks until all or any of `jobs` have ended. They may have gone to any executor, and may have other waiters.
  /// They and their executors stay alive until this returns.
  ///
  /// If a queued job lacks only a thread, or a slot that the waiting worker holds, that worker runs the job itself, and
  /// may then overrun the deadline. With a deadline in the past, this only checks whether the jobs have ended.
  [[nodiscard]] WaitResult wait(std::span<Job* const> jobs, WaitFor mode, TimePoint deadline = never);

 private:
  friend class WorkManager;

  const std::shared_ptr<PoolCore> core_;
  const std::unique_ptr<Monitor> monitor_;
};

}  // namespace reeve::threads
