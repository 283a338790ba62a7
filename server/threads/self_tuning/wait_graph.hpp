// The waiters that sleep: wakes those who should run a job themselves, and fails a wait that can never end. Internal
// to this folder; used under the crew's mutex.
//
// Only a maximum can be part of a cycle. A waiter gets round the ceiling and the reserve, and the CPUs hold nobody for
// ever. A job that is queued in a named pool is assumed to start.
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

  /// Catches up with what has changed since the waits began.
  void review(const scheduler::Scheduler& scheduler);

 private:
  bool break_one_cycle(const scheduler::Scheduler& scheduler);

  scheduler::IntrusiveList<Waiter, &Waiter::hook> sleepers_;  ///< oldest first
};

}  // namespace reeve::threads
