// The whole policy: what is admitted, what starts next, and why the rest waits. docs/scheduler.md gives the rules.
//
// Not thread-safe. It has no threads and reads no clock: its driver calls advance() and then says what has happened.
// An admitted request leaves exactly once: in a Run, in a list of Refused, or through withdraw().
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "server/scheduler/model.hpp"
#include "server/scheduler/refusal.hpp"

namespace reeve::scheduler {

struct Refused {
  Schedulable* task;
  Refusal refusal;
};
using Refusals = std::vector<Refused>;

/// A question for the sensor, and its answer.
struct Sample {
  Run* run;
  std::uint64_t serial;
  ThreadId thread;
  bool runnable = false;
};

/// The pool cannot grow past `threads` for now, which then serve as its ceiling.
struct Shortage {
  Limit cause;  ///< memory or thread_failure
  std::size_t threads;
};

class Scheduler {
 public:
  Scheduler(const PoolSettings& settings, double cpus);
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;

  /// A time earlier than the last counts as the last.
  void advance(TimePoint now);
  TimePoint now() const { return now_; }

  // Configuration (configuration.cpp). A change holds for queued and running work too.

  RequestClassRef make_class(std::string name, std::string application, ClassSettings settings);
  ConstraintRef make_constraint(ConstraintKind kind, std::string name, std::string application,
                                const ConstraintSettings& settings);
  WorkManagerState& add_work_manager(std::string name, std::string application, WorkManagerSettings settings,
                                     void* owner = nullptr);
  /// It must have no work.
  void remove_work_manager(WorkManagerState& manager);

  void change(RequestClass& request_class, ClassSettings settings);
  void change(Constraint& constraint, const ConstraintSettings& settings);
  void change(WorkManagerState& manager, WorkManagerSettings settings);
  void change(const PoolSettings& settings);
  void set_cpus(double cpus) { cpu_limiter_.set_cpus(cpus); }
  void set_shortage(std::optional<Shortage> shortage);

  // Entering and leaving the queues (admission.cpp).

  std::optional<Refusal> admit(WorkManagerState& manager, Schedulable& task);
  /// True if the request waited in `queue`, is no longer wanted, and has been taken out.
  bool withdraw(WorkManagerState& manager, Schedulable& task);
  void close(WorkManagerState& manager, Refusals& refused);
  void expire(Refusals& refused);

  // Starting (dispatch.cpp).

  /// Whether start() would have something to do.
  bool can_start() { return next_queue() != nullptr; }
  /// The temper of what it would start.
  std::optional<CostClass> next_cost_class();
  /// Gives `thread` the next request, if any may start, and it is of the temper `only`, where that is given.
  Run* start(ThreadId thread, Refusals& refused, std::optional<CostClass> only = std::nullopt);

  /// Whether a queued request is held back by the ceiling, the reserve, or a slot of the waiter that runs `outer`, and
  /// its maximum lets that waiter run it. `outer` is null for a waiter from another pool.
  bool waiter_should_run(const Schedulable& task, Run* outer) const;
  /// Only when waiter_should_run(). Null if the request was refused instead.
  Run* start_for_waiter(Schedulable& task, Run* outer, ThreadId thread, Refusals& refused);

  // Running (running.cpp).

  /// `usage` is what the request used, if it was measured.
  void finish(Run& run, const std::optional<Usage>& usage);
  /// The request has begun, or ceased, to wait for other work.
  void set_waiting(Run& run, bool waits);

  /// How long the driver may leave it before it samples, expires and looks for work to start. None if nothing waits.
  std::optional<Duration> tick_interval() const;
  static constexpr Duration slow_tick = std::chrono::milliseconds(10);  ///< the longest such interval
  void choose_samples(std::vector<Sample>& samples);
  /// Call at every tick, also with no samples.
  void observe(std::span<const Sample> samples);

  // Reporting (report.cpp).

  const PoolSettings& settings() const { return settings_; }
  double cpus() const { return cpu_limiter_.cpus(); }
  bool has_shortage() const { return shortage_.has_value(); }
  double load() const { return cpu_limiter_.load(); }
  /// What the last search that found nothing ran into: the ceiling, the reserve, the CPUs or none.
  Limit last_hold() const { return last_hold_; }
  /// All but what only the driver knows: threads, idle and decisions.
  PoolStatus status() const;
  Diagnosis diagnose(const WorkManagerState& manager) const;

 private:
  class StartFilter;

  ClassQueue& queue_for(WorkManagerState& manager, const Schedulable& task);
  ShareGroup& group_of(const WorkManagerState& manager);
  void drop_queues(WorkManagerState& manager);
  template <typename Change>
  void change_with_work_removed(const std::vector<WorkManagerState*>& managers, Change change);
  void update_constraint(Constraint& constraint);

  std::optional<Refusal> check_room(const WorkManagerState& manager, int share) const;
  void enqueue(ClassQueue& queue, Schedulable& task);
  void dequeue(Schedulable& task);
  void count_waiting(ClassQueue& queue, int change);
  void set_queue_waiting(ClassQueue& queue, bool waiting);
  std::optional<Refusal> reason_to_drop(const Schedulable& task) const;
  bool is_abandoned(const Schedulable& task) const;
  void drop(Schedulable& task, Refusal refusal, Refusals& refused);

  std::size_t ceiling() const;
  bool may_take_thread(const ApplicationState& application) const;
  ClassQueue* next_queue();
  ClassQueue* queue_owed_by(Constraint& minimum);
  Run* begin(Schedulable& task, ThreadId thread, bool on_own_thread, Refusals& refused);

  void count_running(Run& run, int change);
  void count_slot(Run& run, int change);
  void set_slot_held(Run& run, bool held);
  void set_demand(Run& run, Demand demand);

  Diagnosis diagnose_delay(const WorkManagerState& manager) const;

  PoolSettings settings_;
  std::optional<Shortage> shortage_;
  TimePoint now_;
  std::uint64_t serial_ = 0;

  ShareTree tree_;
  ShareGroup root_{tree_.root()};
  CpuLimiter cpu_limiter_;
  IntrusiveList<Constraint, &Constraint::unmet_hook> unmet_minimums_;  ///< those with work waiting
  IntrusiveList<ClassQueue, &ClassQueue::expiry_hook> expiring_queues_;
  Limit last_hold_ = Limit::none;
  bool search_cut_short_ = false;
  bool all_seen_runnable_ = false;  ///< at the last tick
  bool search_thoroughly_ = false;

  std::size_t waiting_ = 0;
  std::size_t busy_threads_ = 0;
  std::uint64_t completed_ = 0;
  std::size_t shared_capacity_in_use_ = 0;
  std::map<int, std::size_t> waiting_by_share_;

  IntrusiveList<Run, &Run::hook> runs_;  ///< the one sampled longest ago first
  IntrusiveList<Run, &Run::hook> spare_runs_;
  std::deque<Run> run_storage_;

  std::list<WorkManagerState> managers_;
  std::map<std::string, ApplicationState> applications_;
  std::vector<std::weak_ptr<RequestClass>> classes_;
  std::vector<std::weak_ptr<Constraint>> constraints_;
};

/// The class that `queue` gives to `caller`; null for its own default one.
RequestClass* class_for(const WorkManagerState& manager, const Caller* caller);

}  // namespace reeve::scheduler
