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

#include "server/scheduler/decisions.hpp"
#include "server/scheduler/scheduler.hpp"
#include "server/support/mutex.hpp"
#include "server/threads/self_tuning/wait_graph.hpp"
#include "server/threads/worker.hpp"

namespace reeve::io {
class LoopLease;
}

namespace reeve::threads {

class Crew : public std::enable_shared_from_this<Crew> {
 public:
  /// Holds the mutex, with the scheduler's clock up to date. On leaving, sees that whatever can now start will, and
  /// then, outside the mutex, tells the tasks in `refused`.
  class REEVE_ANALYSIS(scoped_lockable) Turn {
   public:
    explicit Turn(Crew& crew, TimePoint now = Clock::now()) REEVE_ANALYSIS(acquire_capability(crew.mutex));
    ~Turn() REEVE_ANALYSIS(release_capability());
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;

    scheduler::Refusals refused;
    bool wakes_nobody = false;  ///< because this thread will soon be back for what else can start

   private:
    Crew& crew_;
  };

  /// What a worker needs of a Run once it has let go of the mutex.
  struct Assignment {
    Assignment() = default;
    explicit Assignment(scheduler::Run* started);

    scheduler::Run* run = nullptr;
    Executor* executor = nullptr;
    Task* task = nullptr;
  };

  Crew(const scheduler::PoolSettings& settings, double cpus) : scheduler(settings, cpus) {}

  /// The life of a pool thread, which the monitor has already counted.
  void work(Worker& worker, bool is_wake_up) EXCLUDES(mutex);

  /// Runs the task, and returns its usage if the scheduler asked for that.
  static std::optional<scheduler::Usage> perform(Worker& worker, const Assignment& assignment);

  /// The innermost request that the calling thread runs, if any.
  static scheduler::Run* current_run();
  static scheduler::ThreadId id_of(const Worker& worker);

  void note(scheduler::SizingDecision::Reason reason) REQUIRES(mutex);
  /// Has the idle workers look at the settings again.
  void rouse_idle() REQUIRES(mutex);
  std::size_t idle() const REQUIRES(mutex) { return idle_.size(); }

  mutable Mutex mutex;
  scheduler::Scheduler scheduler GUARDED_BY(mutex);
  scheduler::Decisions decisions GUARDED_BY(mutex);
  WaitGraph waits GUARDED_BY(mutex);
  std::size_t threads GUARDED_BY(mutex) = 0;
  bool stopping GUARDED_BY(mutex) = false;
  Condition thread_left;

  // Between the crew and its monitor.
  bool wake_up_in_flight GUARDED_BY(mutex) = false;
  bool thread_wanted GUARDED_BY(mutex) = false;
  std::size_t newcomers GUARDED_BY(mutex) = 0;  ///< threads that are counted, and have yet to look for work
  TimePoint last_tick GUARDED_BY(mutex);
  TimePoint monitor_sleeps_until GUARDED_BY(mutex) = TimePoint::min();  ///< the minimum while it is awake
  Condition monitor_needed;

  /// When the monitor next has something to do.
  TimePoint monitor_due() const REQUIRES(mutex);

 private:
  struct Seat {
    std::shared_ptr<Worker> worker;
    bool is_wake_up = false;
    TimePoint idle_since = never;
    std::shared_ptr<io::LoopLease> loan;
    TimePoint alone_since = never;  ///< a borrower's first start after its last pass
    bool is_in_pass = false;
    scheduler::Link<Seat> link;  ///< while idle
  };

  std::shared_ptr<Worker> choose_worker_to_wake() REQUIRES(mutex);
  bool lend_loop_to(Seat& seat) REQUIRES(mutex);
  bool can_spare_a_borrower() const REQUIRES(mutex);
  Assignment take_next(Seat& seat, scheduler::ThreadId id, Turn& turn) REQUIRES(mutex);
  void run_pass(Seat& seat) EXCLUDES(mutex);
  std::optional<TimePoint> rest(Seat& seat) REQUIRES(mutex);

  scheduler::List<Seat, &Seat::link> idle_ GUARDED_BY(mutex);
  std::size_t borrowers_in_pass_ GUARDED_BY(mutex) = 0;
};

}  // namespace reeve::threads
