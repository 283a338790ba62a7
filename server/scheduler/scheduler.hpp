// Decides which tasks are admitted and which starts next, and says why the rest wait. docs/scheduler.md explains the
// rules. This class keeps the queues and the constraints, and asks others: the ShareTree for the order, the
// CpuLimiter whether the CPUs have room, two AccountedLimits whether a version may have a thread or shared capacity,
// and the RunTable what is running. WakePolicy finds the threads for the tasks that it lets start.
//
// Not thread-safe. It has no threads and reads no clock: the pool calls advance() and then says what has happened.
// An admitted task leaves its queue exactly once: in a Run, in a list of Refusals, or through withdraw().
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <list>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "server/scheduler/model.hpp"
#include "server/scheduler/refusal.hpp"
#include "server/scheduler/run_table.hpp"
#include "server/scheduler/task_log.hpp"
#include "server/support/weak_list.hpp"

namespace reeve::scheduler {

struct Refused {
  Schedulable* task;
  Refusal refusal;
};
using Refusals = std::vector<Refused>;

/// The pool cannot grow past `threads` for now, so that number is its ceiling.
struct Shortage {
  Limit cause;  ///< memory or thread_failure
  std::size_t threads;
};

class Scheduler {
 public:
  /// It adds each task that ends to `log`, if that is not null.
  Scheduler(const PoolSettings& settings, double cpus, TaskLog* log = nullptr);
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;

  /// Sets the time. The time never goes back, so an earlier one is ignored.
  void advance(TimePoint now);
  TimePoint now() const { return now_; }

  // Configuration (configuration.cpp). A change also applies to queued and running tasks.

  RequestClassRef make_class(std::string name, std::string application, ClassSettings settings);
  ConstraintRef make_constraint(ConstraintKind kind, std::string name, std::string application,
                                const ConstraintSettings& settings);
  WorkManagerState& add_work_manager(std::string name, const accounts::Owner& owner, WorkManagerSettings settings,
                                     void* executor = nullptr);
  /// It must have no queued, running or deferred task.
  void remove_work_manager(WorkManagerState& manager);

  void change(const RequestClassRef& changed, ClassSettings settings);
  void change(const ConstraintRef& constraint, const ConstraintSettings& settings);
  void change(WorkManagerState& manager, WorkManagerSettings settings);
  void change(const PoolSettings& settings);
  void set_cpus(double cpus) { cpu_limiter_.set_cpus(cpus); }
  void set_shortage(std::optional<Shortage> shortage);

  // Entering and leaving the queues (admission.cpp).

  /// Queues the task, or counts a refusal and returns the reason. With share-by it may *displace* another key's task.
  /// The submitter may hold locks, so that task is only given out for refusal by the next start(), expire() or close().
  std::optional<Refusal> admit(WorkManagerState& manager, Schedulable& task);
  /// The same as admit(), except that a task for which there is room is not queued, and displaces none.
  std::optional<Refusal> refusal_now(WorkManagerState& manager, const Schedulable& task);
  /// Counts a task that the pool refuses for a reason of its own.
  void count_rejection(WorkManagerState& manager, const Schedulable& task, Refusal refusal);
  /// Takes the task out and returns true, if it is queued in `manager` and no longer wanted.
  bool withdraw(WorkManagerState& manager, Schedulable& task);
  /// Refuses what is queued and all that comes later. Tasks that are still running or deferred become *orphans*: they
  /// may never end, so they stop counting against the ceiling, the shared capacity and the constraints.
  void close(WorkManagerState& manager, Refusals& refused);
  /// Drops the tasks that have waited longer than their work managers allow.
  void expire(Refusals& refused);

  // Starting (dispatch.cpp).

  bool can_start() { return next_turn().queue != nullptr; }
  /// The cost class of the task that start() would start, if there is one.
  std::optional<CostClass> next_cost_class();
  /// Starts the next task on `thread`. Returns null if none may start, or if the next is not of the class `only`.
  Run* start(ThreadId thread, Refusals& refused, std::optional<CostClass> only = std::nullopt);

  /// Whether a worker that waits for a queued task should run it itself. It should if the task lacks only a thread, or
  /// a slot that the waiter holds. `outer` is the waiter's own Run, or null if the waiter belongs to another pool.
  bool waiter_should_run(const Schedulable& task, Run* outer) const;
  /// Call it only if waiter_should_run(). Returns null if the task was refused instead.
  Run* start_for_waiter(Schedulable& task, Run* outer, ThreadId thread, Refusals& refused);

  // Running (running.cpp).

  /// `usage` is what the task used, if it was measured. If the task has a HeldPlace, it is deferred from now on.
  void finish(Run& run, const std::optional<Usage>& usage);
  /// Frees the place of a task of `manager`, which may still be running. The caller may then destroy the place.
  void release(WorkManagerState& manager, HeldPlace& place);
  /// Says that the worker of `run` has yet to complete its previous task, from `previous`: to send its reply, for
  /// example. The worker then sets the task's `began`, and the time until then is charged to the previous task's class.
  static void note_late_start(Run& run, const ClassQueue& previous);
  /// Charges an application for CPU time that it used outside its tasks. The time is divided among its request classes
  /// that have work, or among all of them if none has.
  void charge_cpu(const std::string& application, Duration cpu);
  /// The task has begun, or ceased, to wait for other tasks.
  void set_waiting(Run& run, bool waits);

  /// The time between ticks, at which the pool samples running tasks and expires queued ones. None if nothing waits.
  std::optional<Duration> tick_interval() const;
  static constexpr Duration slow_tick = std::chrono::milliseconds(10);  ///< the longest such interval
  void choose_samples(std::vector<Sample>& samples) { runs_.choose_samples(now_, samples); }
  /// Takes in the answers. Call it at every tick, even if there are no samples.
  void observe(std::span<const Sample> samples);

  // Reporting (report.cpp).

  const PoolSettings& settings() const { return settings_; }
  double cpus() const { return cpu_limiter_.cpus(); }
  bool has_shortage() const { return shortage_.has_value(); }
  double load() const { return cpu_limiter_.load(); }
  /// What stopped the last search that found no task to start: the ceiling, the reserve, the CPUs or none.
  Limit last_hold() const { return last_hold_; }
  std::size_t orphaned_threads() const { return orphaned_threads_; }
  std::vector<accounts::Statement> statements() const { return {threads_.statement(), shared_capacity_.statement()}; }
  Counters counters(const WorkManagerState& manager) const;
  /// Leaves out the numbers of threads and the sizing decisions, which WakePolicy::status() adds.
  PoolStatus status() const;
  /// If `component` is not null, the question is about the next task of that component.
  Diagnosis diagnose(const WorkManagerState& manager, const void* component = nullptr) const;

 private:
  class StartFilter;

  /// Whether a task can be admitted.
  struct Room {
    std::optional<Refusal> lack;
    Schedulable* gives_way = nullptr;  ///< if set, the task is admitted in place of this one, in spite of the lack

    std::optional<Refusal> refusal() const { return gives_way != nullptr ? std::nullopt : lack; }
  };

  /// The right to start one task.
  struct Turn {
    ClassQueue* queue = nullptr;   ///< null if no task may start
    bool is_owed = false;          ///< by a minimum, so the CPUs need have no room
    bool is_first_in_line = true;  ///< as for CpuLimiter::allows()
  };

  ClassQueue& queue_for(WorkManagerState& manager, const Schedulable& task);
  ShareGroup& group_of(const WorkManagerState& manager);
  void drop_queues(WorkManagerState& manager);
  template <typename Change>
  void change_with_work_removed(const std::vector<WorkManagerState*>& managers, Change change);
  void set_count(Constraint& constraint, const ConstraintSettings& settings);
  void update_constraint(Constraint& constraint);

  std::optional<Refusal> check_room(const WorkManagerState& manager, int share) const;
  Room check_and_count(WorkManagerState& manager, const Schedulable& task, int share);
  void enqueue(ClassQueue& queue, Schedulable& task);
  void dequeue(Schedulable& task);
  void count_waiting(ClassQueue& queue, int change);
  void update_queue(ClassQueue& queue);
  std::optional<Refusal> reason_to_drop(const Schedulable& task) const;
  void note_wait(Schedulable& task) const;
  void drop(Schedulable& task, Refusal refusal);
  void drop(Schedulable& task, Refusal refusal, Refusals& refused);

  std::size_t ceiling() const;
  void update_ceiling();
  static bool may_take_thread(const WorkManagerState& manager) { return manager.version->threads.room() > 0; }
  bool is_held_by_data_source(const ClassQueue& queue) const {
    return queue.component->lease_bound.holds(now_ - queue.since);
  }
  Turn next_turn();
  Schedulable& task_for(const Turn& turn) {
    return turn.queue->manager->keys ? next_by_key(turn) : turn.queue->tasks.front();
  }
  ClassQueue* queue_owed_by(Constraint& minimum);
  Run* begin(Schedulable& task, ClassQueue& turn, ThreadId thread, bool on_own_thread, Refusals& refused);

  void make_orphan(Run& run);
  static void give_back_limits(const Run& run);
  void count_running(Run& run, int change);
  void count_deferred(WorkManagerState& manager, HeldPlace& place, int change);
  void count_slot(Run& run, int change);
  void set_slot_held(Run& run, bool held);
  void set_demand(Run& run, Demand demand);
  void release_overdue_from_lease_bounds();

  Diagnosis diagnose_delay(const WorkManagerState& manager, const void* component) const;
  static Diagnosis diagnose_data_source(const WorkManagerState& manager, const void* component);
  bool is_held_by_cpus(const WorkManagerState& manager, const void* component) const;

  // For the log (recording.cpp).
  std::uint32_t origin_of(const ClassQueue& queue, const Schedulable& task) const;
  void note_change() const;
  TaskRecord& add_record(const ClassQueue& queue, const Schedulable& task) const;
  TaskRecord& add_record_of_admitted(const ClassQueue& queue, const Schedulable& task) const;
  void record_rejection(WorkManagerState& manager, const Schedulable& task, Refusal refusal);
  void record_drop(const Schedulable& task, Refusal refusal) const;
  void record_end(const Run& run, Duration wall, const std::optional<Usage>& usage) const;

  // For work managers with share-by (key_sharing.cpp).
  void attach_key_table(WorkManagerState& manager);
  static Room check_room_for_key(const WorkManagerState& manager, const Schedulable& task, std::optional<Refusal> lack);
  void displace(Schedulable& task, Refusal refusal);
  void hand_over_displaced(Refusals& refused);
  void enqueue_by_key(ClassQueue& queue, Schedulable& task);
  void dequeue_by_key(ClassQueue& queue, Schedulable& task);
  void update_key(KeyState& key);
  Schedulable& next_by_key(const Turn& turn);
  void count_running_by_key(Run& run, int change);
  void count_key_thread(Run& run, int change);
  static Diagnosis diagnose_key_refusal(const WorkManagerState& manager, const KeyStatus& heaviest);
  Diagnosis diagnose_key_delay(const WorkManagerState& manager) const;

  TaskLog* log_ = nullptr;
  PoolSettings settings_;
  std::optional<Shortage> shortage_;
  TimePoint now_;
  std::uint64_t serial_ = 0;

  ShareTree tree_;
  ShareGroup root_{tree_.root()};
  CpuLimiter cpu_limiter_;
  RunTable runs_;
  IntrusiveList<Constraint, &Constraint::unmet_hook> unmet_minimums_;  ///< only those for which tasks wait
  IntrusiveList<ClassQueue, &ClassQueue::expiry_hook> expiring_queues_;
  Refusals displaced_;
  Limit last_hold_ = Limit::none;
  std::uint64_t held_through_ = 0;  ///< the serial of the newest task that was queued when last_hold_ was set
  bool search_cut_short_ = false;
  bool all_seen_runnable_ = false;  ///< at the last tick
  bool search_thoroughly_ = false;

  std::size_t waiting_ = 0;
  std::size_t busy_threads_ = 0;
  std::size_t orphaned_threads_ = 0;
  std::uint64_t completed_ = 0;

  std::map<int, std::size_t> waiting_by_share_;

  AccountedLimit threads_{{"threads", "threads", "self-tuning-thread-pool-size-max"}};
  AccountedLimit shared_capacity_{{"shared-capacity", "tasks", "shared-capacity-for-work-managers"}};
  std::map<accounts::Owner, VersionUse> versions_;
  std::list<WorkManagerState> managers_;
  WeakList<RequestClass> classes_;
  WeakList<Constraint> constraints_;
};

/// The request class that `manager` gives to `caller`. Null stands for the work manager's own class.
RequestClass* class_for(const WorkManagerState& manager, const Caller* caller);
int share_for(const WorkManagerState& manager, const Caller* caller);

}  // namespace reeve::scheduler
