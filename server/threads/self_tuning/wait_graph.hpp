// Keeps the sleeping waiters. It wakes one that should run a job itself, and detects deadlocks. Internal to this
// folder, and used under the pool's mutex.
//
// Only maximum-threads constraints can cause a deadlock. A waiter runs a job itself if it lacks only a thread, and the
// CPU limiter holds nothing back for ever. A job that is queued in a named pool is assumed to start.
#pragma once

#include "server/scheduler/scheduler.hpp"
#include "server/threads/self_tuning/waiter.hpp"

namespace reeve::threads {

class WaitGraph {
 public:
  /// If the waiter closes a cycle, fails one wait in it: the one that would time out first, else this one.
  void add(Waiter& waiter, const scheduler::Scheduler& scheduler);
  void remove(Waiter& waiter) { sleepers_.include(waiter, false); }

  /// Wakes those who now have a job to run.
  void offer_work(const scheduler::Scheduler& scheduler);

  /// Looks again for jobs to run and for deadlocks, since limits may have changed after the waits began.
  void recheck(const scheduler::Scheduler& scheduler);

 private:
  bool break_one_cycle(const scheduler::Scheduler& scheduler);

  scheduler::IntrusiveList<Waiter, &Waiter::hook> sleepers_;  ///< oldest first
};

}  // namespace reeve::threads
