// The state of the self-tuning pool, the one mutex that guards it, and the loop that each worker runs. Internal to this
// folder. It decides nothing: it carries out the answers of scheduler::Scheduler and scheduler::WakePolicy.
//
// Lock order: this mutex, then a lease's or a job's, then a countdown's. Of a task's functions, only describe() is
// called under it.
#pragma once

#include <memory>
#include <optional>

#include "server/scheduler/scheduler.hpp"
#include "server/scheduler/wake_policy.hpp"
#include "server/support/mutex.hpp"
#include "server/threads/self_tuning/wait_graph.hpp"
#include "server/threads/worker.hpp"

namespace reeve::threads {

class PoolCore : public std::enable_shared_from_this<PoolCore> {
 public:
  PoolCore(const scheduler::PoolSettings& settings, double cpus) : scheduler_(settings, cpus, &log_) {}

  /// The whole life of a pool thread. `is_wake_up` comes from the scheduler::Growth that it was started for.
  void work(Worker& worker, bool is_wake_up) EXCLUDES(mutex_);

  /// Sleeps until the monitor has something to do. Never returns `sleep`.
  scheduler::MonitorStep::Action wait_for_monitor_step() EXCLUDES(mutex_);

  void change(const scheduler::PoolSettings& settings) EXCLUDES(mutex_);
  /// Tells the monitor and the workers to exit.
  void stop() EXCLUDES(mutex_);
  void wait_until_no_threads() EXCLUDES(mutex_);

 private:
  friend class SchedulerLock;
  struct PoolWorker;

  /// Returns the worker to unpark once the mutex has been released, if any.
  std::shared_ptr<Worker> choose_worker_to_wake() REQUIRES(mutex_);
  bool lease_loop_to(PoolWorker& worker) REQUIRES(mutex_);
  void wake_idle_workers() REQUIRES(mutex_);

  Mutex mutex_;
  scheduler::TaskLog log_ GUARDED_BY(mutex_){Clock::now()};
  scheduler::Scheduler scheduler_ GUARDED_BY(mutex_);
  scheduler::WakePolicy wake_policy_ GUARDED_BY(mutex_){scheduler_};
  WaitGraph wait_graph_ GUARDED_BY(mutex_);
  Condition monitor_needed_;
  Condition thread_exited_;
};

/// The only way to the pool's state. It holds the mutex, and sets the scheduler's clock.
///
/// Its destructor is where workers are woken: it asks the WakePolicy whom to wake, so no change can forget to. Then,
/// outside the mutex, it calls refuse() on the tasks in refused().
class SchedulerLock {
 public:
  explicit SchedulerLock(PoolCore& core, TimePoint now = Clock::now());
  ~SchedulerLock();
  SchedulerLock(const SchedulerLock&) = delete;
  SchedulerLock& operator=(const SchedulerLock&) = delete;

  scheduler::Scheduler& scheduler() const REEVE_ANALYSIS(no_thread_safety_analysis) { return core_.scheduler_; }
  scheduler::WakePolicy& wake_policy() const REEVE_ANALYSIS(no_thread_safety_analysis) { return core_.wake_policy_; }
  const scheduler::TaskLog& task_log() const REEVE_ANALYSIS(no_thread_safety_analysis) { return core_.log_; }
  WaitGraph& wait_graph() const REEVE_ANALYSIS(no_thread_safety_analysis) { return core_.wait_graph_; }
  scheduler::Refusals& refused() { return refused_; }

  /// For a thread that will soon take the lock again, and then start the next task itself.
  void defer_wake_up() { defers_wake_up_ = true; }

 private:
  PoolCore& core_;
  scheduler::Refusals refused_;
  bool defers_wake_up_ = false;
};

}  // namespace reeve::threads
