// One recorded task as it goes through the simulated pool again. Internal to this folder.
//
// It repeats the CPU time and the blocked time of its record, spread evenly between up to three *stops*: taking a
// lease, returning it, and scheduling the tasks that it waited for. How long it waits at those stops, in its queue and
// for a CPU is up to the rehearsal.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "server/rehearsal/replayed_source.hpp"
#include "server/rehearsal/traffic.hpp"
#include "server/scheduler/simulated_pool.hpp"

namespace reeve::rehearsal {

class ReplayedTask;

/// What a task needs from the replay that it is a part of.
class TaskSurroundings {
 public:
  virtual scheduler::SimulatedPool& pool() = 0;
  virtual const Traffic& traffic() const = 0;
  /// Null if the setup has no such data source.
  virtual ReplayedSource* source_of(const scheduler::TaskRecord& task) = 0;
  /// Makes a task that `waiter` waits for, and submits it.
  virtual std::shared_ptr<ReplayedTask> schedule(const Traffic::Arrival& arrival, ReplayedTask& waiter) = 0;
  virtual void note_lease_failure(const ReplayedTask& task) = 0;
  /// `outcome` is the task's record, with the times and the refusal of the rehearsal. This may destroy the task.
  virtual void note_end(ReplayedTask& task, const scheduler::TaskRecord& outcome) = 0;

 protected:
  ~TaskSurroundings() = default;
};

class ReplayedTask final : public scheduler::SimulatedTask, public std::enable_shared_from_this<ReplayedTask> {
 public:
  /// `waiter` may be null. Only a task that `is_counted` is in the figures.
  ReplayedTask(TaskSurroundings& replay, const Traffic::Arrival& arrival, ReplayedTask* waiter, bool counted);

  void submit_to(scheduler::WorkManagerState& manager);
  void start() override;
  void refuse(scheduler::Refusal refusal) override;

  const bool is_counted;

 private:
  enum class Action : std::uint8_t { take_lease, await_work, return_lease, finish };

  struct Stop {
    double part;  ///< of the task's own time, from 0 to 1
    Action action;
  };

  void plan_stops();
  void go_to_next_stop();
  void act(Action action);
  void take_lease();
  void return_lease();
  void schedule_next_work();
  void run_or_await_work();
  void finish();
  void end();

  TaskSurroundings& replay_;
  scheduler::SimulatedPool& pool_ = replay_.pool();
  const Traffic::Arrival arrival_;
  ReplayedTask* const waiter_;
  scheduler::TaskRecord outcome_;
  TimePoint started_;

  std::vector<Stop> stops_;  ///< the next one last
  double part_done_ = 0;
  ReplayedSource* source_ = nullptr;
  ReplayedSource::Lease lease_;
  std::span<const Traffic::Arrival> work_to_schedule_;
  std::vector<std::shared_ptr<ReplayedTask>> awaited_;
  std::size_t awaited_left_ = 0;
  bool is_running_other_work_ = false;  ///< one of `awaited_` is on this task's thread
  bool is_on_waiters_thread_ = false;
  bool looks_again_ = false;  ///< an event for run_or_await_work() is due
};

}  // namespace reeve::rehearsal
