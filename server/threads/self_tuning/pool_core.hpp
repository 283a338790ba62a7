// The pool's threads, and the one mutex under which they consult the scheduler. Internal to this folder.
//
// Idle workers form a stack, so the same few stay warm and the rest time out. At most one wake-up is in flight: the
// worker that wakes takes a task and, if another could start, wakes the next. With nobody idle, the wake-up is a new
// thread, which the monitor makes, so that no submitter waits for it.
//
// When brief requests keep an event thread busy, it lends its loop to the worker that it wakes. That worker reads and
// admits requests by turns with running the brief ones, so they cost no wake-up at all. It leaves the rest to others.
//
// Lock order: this mutex, then a loan's or a job's, then a countdown's. No function of a task but describe() is called
// under it.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>

#include "server/scheduler/scheduler.hpp"
#include "server/scheduler/sizing_history.hpp"
#include "server/support/mutex.hpp"
#include "server/threads/self_tuning/wait_graph.hpp"
#include "server/threads/worker.hpp"

namespace reeve::io {
class LoopLease;
}

namespace reeve::threads {

class PoolCore : public std::enable_shared_from_this<PoolCore> {
 public:
  /// Holds the mutex, with the scheduler's clock up to date. On leaving, sees that whatever can now start will, and
  /// then, outside the mutex, tells the tasks in `refused`.
  class REEVE_ANALYSIS(scoped_lockable) SchedulerLock {
   public:
    explicit SchedulerLock(PoolCore& core, TimePoint now = Clock::now()) REEVE_ANALYSIS(acquire_capability(core.mutex));
    ~SchedulerLock() REEVE_ANALYSIS(release_capability());
    SchedulerLock(const SchedulerLock&) = delete;
    SchedulerLock& operator=(const SchedulerLock&) = delete;

    scheduler::Refusals refused;
    bool wakes_nobody = false;  ///< because this thread will soon be back for what else can start

   private:
    PoolCore& core_;
  };

  /// What a worker needs of a Run once it has let go of the mutex.
  struct Assignment {
    Assignment() = default;
    explicit Assignment(scheduler::Run* started);

    scheduler::Run* run = nullptr;
    Executor* executor = nullptr;
    Task* task = nullptr;
  };

  PoolCore(const scheduler::PoolSettings& settings, double cpus) : scheduler(settings, cpus) {}

  /// The life of a pool thread, which the monitor has already counted.
  void work(Worker& worker, bool is_wake_up) EXCLUDES(mutex);

  /// Runs the task, and returns its usage if the scheduler asked for that.
  static std::optional<scheduler::Usage> perform(Worker& worker, const Assignment& assignment);

  /// The innermost request that the calling thread runs, if any.
  static scheduler::Run* current_run();
  static scheduler::ThreadId id_of(const Worker& worker);

  void note(scheduler::SizingDecision::Reason reason) REQUIRES(mutex);
  /// Has the idle workers look at the settings again.
  void wake_idle_workers() REQUIRES(mutex);
  std::size_t idle() const REQUIRES(mutex) { return idle_.size(); }

  mutable Mutex mutex;
  scheduler::Scheduler scheduler GUARDED_BY(mutex);
  scheduler::SizingHistory decisions GUARDED_BY(mutex);
  WaitGraph waits GUARDED_BY(mutex);
  std::size_t threads GUARDED_BY(mutex) = 0;
  bool stopping GUARDED_BY(mutex) = false;
  Condition thread_left;

  // Between the crew and its monitor.
  bool wake_up_in_flight GUARDED_BY(mutex) = false;
  bool thread_wanted GUARDED_BY(mutex) = false;
  std::size_t starting_threads GUARDED_BY(mutex) = 0;  ///< threads that are counted, and have yet to look for work
  TimePoint last_tick GUARDED_BY(mutex);
  TimePoint monitor_sleeps_until GUARDED_BY(mutex) = TimePoint::min();  ///< the minimum while it is awake
  Condition monitor_needed;

  /// When the monitor next has something to do.
  TimePoint monitor_due() const REQUIRES(mutex);

 private:
  struct WorkerState {
    std::shared_ptr<Worker> worker;
    bool is_wake_up = false;
    TimePoint idle_since = never;
    std::shared_ptr<io::LoopLease> lease;
    TimePoint alone_since = never;  ///< a borrower's first start after its last pass
    bool is_in_pass = false;
    scheduler::ListHook<WorkerState> link;  ///< while idle
  };

  std::shared_ptr<Worker> choose_worker_to_wake() REQUIRES(mutex);
  bool lease_loop_to(WorkerState& state) REQUIRES(mutex);
  bool can_spare_lease_holder() const REQUIRES(mutex);
  Assignment take_next(WorkerState& state, scheduler::ThreadId id, SchedulerLock& lock) REQUIRES(mutex);
  void run_pass(WorkerState& state) EXCLUDES(mutex);
  std::optional<TimePoint> rest(WorkerState& state) REQUIRES(mutex);

  scheduler::IntrusiveList<WorkerState, &WorkerState::link> idle_ GUARDED_BY(mutex);
  std::size_t lease_holders_in_pass_ GUARDED_BY(mutex) = 0;
};

}  // namespace reeve::threads
