// Decides which worker wakes up, when a thread is started or ends, and when the monitor has something to do. The real
// pool and the simulator both run it, and only carry out its answers.
//
// - Idle workers form a stack. The most recently used one is woken, so a few stay warm and the rest time out.
// - At most one wake-up is in flight. The worker that wakes takes a task, and wakes the next if another task can start.
// - If no worker is idle, the wake-up is a new thread. The monitor starts it, so no submitter waits for that.
// - A worker that is woken for a brief task may lease the event loop that read the task. It then alternates between
//   passes of the loop and the brief tasks that those admit, which so cost no wake-up at all.
//
// Not thread-safe. It takes the time from the scheduler.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "server/scheduler/scheduler.hpp"
#include "server/scheduler/sizing_history.hpp"

namespace reeve::scheduler {

/// What the policy knows of one worker.
struct WorkerState {
  // The pool sets these.
  ThreadId thread;
  bool must_retire = false;  ///< the thread must end, so that a library can unload
  bool has_lease = false;

  // The policy sets these.
  bool is_wake_up = false;  ///< it is the wake-up that is in flight
  bool is_new = true;
  bool is_in_pass = false;
  TimePoint idle_since = never;
  TimePoint alone_since = never;  ///< when a lease holder started its first task after its last pass
  ListHook<WorkerState> idle_hook;
};

struct WorkerStep {
  enum class Action : std::uint8_t { run_task, run_pass, sleep, exit };

  Action action = Action::exit;
  Run* run = nullptr;           ///< for run_task
  TimePoint until = never;      ///< for sleep
  bool defers_wake_up = false;  ///< the worker will soon be back for the next task, so no other should be woken
};

struct WakeUp {
  WorkerState* worker = nullptr;  ///< null if no worker is to be woken
  bool may_lease = false;
};

struct MonitorStep {
  enum class Action : std::uint8_t { tick, grow, sleep, exit };

  Action action = Action::exit;
  TimePoint until = never;  ///< for sleep
};

/// A thread that the monitor is to start.
struct Growth {
  bool is_wake_up = false;  ///< for the new thread's WorkerState
  bool below_minimum = false;
  bool is_essential = false;  ///< start it even if memory is short
};

class WakePolicy {
 public:
  explicit WakePolicy(Scheduler& scheduler) : scheduler_(scheduler) {}

  // Ask both of these, in this order, after every change to the scheduler or to this policy.

  WakeUp choose_worker_to_wake();
  bool should_wake_monitor();

  // For a worker.

  /// Call it when the worker has started, woken up, run a pass, or given its task to Scheduler::finish().
  WorkerStep next_step(WorkerState& worker, Refusals& refused);
  /// A lease holder gives its lease up, before next_step(), if this is false.
  bool may_keep_lease(const WorkerState& worker) const { return !worker.must_retire && can_spare_lease_holder(); }

  // For the monitor.

  MonitorStep next_monitor_step();
  void begin_tick() { last_tick_ = scheduler_.now(); }
  /// Records which limit, if any, keeps the pool from growing.
  void end_tick();
  /// Counts a new thread, or returns nothing if none is needed any more. end_growth() must follow the former.
  std::optional<Growth> begin_growth();
  /// `failure` says why the thread could not be started.
  void end_growth(const Growth& growth, std::optional<Limit> failure);
  /// TimePoint::min() while the monitor is awake.
  TimePoint monitor_sleeps_until() const { return monitor_sleeps_until_; }

  // For the pool.

  /// From now on the monitor exits, and so does each worker that finds no task.
  void stop() { stopping_ = true; }
  /// Wake them all after stop() or a change of settings, so that each asks again how long it may sleep.
  const auto& idle_workers() const { return idle_; }
  std::size_t threads() const { return threads_; }
  PoolStatus status() const;

 private:
  /// Orphans may never end, so their threads do not count towards the size of the pool.
  std::size_t size() const { return threads_ - std::min(scheduler_.orphaned_threads(), threads_); }
  bool can_spare_lease_holder() const;
  WorkerStep next_step_of_lease_holder(WorkerState& worker, Refusals& refused);
  WorkerStep sleep_or_exit(WorkerState& worker);
  TimePoint monitor_due() const;
  void note(SizingDecision::Reason reason);

  Scheduler& scheduler_;
  SizingHistory history_;
  bool stopping_ = false;

  IntrusiveList<WorkerState, &WorkerState::idle_hook> idle_;
  std::size_t threads_ = 0;
  std::size_t starting_threads_ = 0;  ///< counted in threads_, but have not yet asked for a step
  std::size_t lease_holders_in_pass_ = 0;
  bool wake_up_in_flight_ = false;
  bool thread_wanted_ = false;  ///< the wake-up in flight is a thread that the monitor has yet to start

  TimePoint last_tick_;
  TimePoint retry_growth_at_;
  TimePoint monitor_sleeps_until_ = TimePoint::min();
  bool monitor_was_woken_ = false;
};

}  // namespace reeve::scheduler
