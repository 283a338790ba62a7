// Decides whether the CPUs have room for one more task. The pool has no target size: it grows for as long as this
// limiter and the ceiling let tasks start. Not thread-safe.
//
// A running task has a *weight*, the part of a CPU that it wants. The *load* is the sum of those weights.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "server/scheduler/cost.hpp"

namespace reeve::scheduler {

/// One component of one work manager, as the limiter sees it.
struct ComponentLoad {
  Cost cost;
  double load = 0;
  double long_running_load = 0;
  int running = 0;
  int waiting = 0;                             ///< how many of its queues have tasks
  CostClass counted_as = CostClass::computes;  ///< the class under which the limiter has counted those queues
};

/// What one running task asks of the CPUs.
struct Demand {
  enum class Kind : std::uint8_t {
    brief,
    ordinary,
    long_running,
    endless,  ///< has run for so long that it may never end
  };

  double weight = 0;
  Kind kind = Kind::ordinary;

  static Demand expected_of(const Cost& cost);
  /// The demand of a task that a sample found runnable at this age.
  static Demand when_runnable(Duration age);
};

class CpuLimiter {
 public:
  double cpus() const { return cpus_; }
  void set_cpus(double cpus) { cpus_ = cpus; }
  double load() const { return load_; }
  bool is_saturated() const { return load_ >= cpus_; }

  /// `is_first_in_line` is false if this limiter is holding back a class that comes earlier in the share order.
  bool allows(const ComponentLoad& component, bool is_first_in_line, TimePoint now) const;

  /// These save a search. Each is false only if allows() would be false for every waiting task.
  bool may_allow_any() const;
  bool may_allow_any_to_overtake() const { return !is_saturated() || waiting(CostClass::blocks) > 0; }

  void note_start(const ComponentLoad& component, TimePoint now);
  void change_demand(ComponentLoad& component, Demand from, Demand to);

  /// Call it with 1 or -1 when one of the component's queues fills or empties, and with 0 when its cost has changed.
  void count_waiting(ComponentLoad& component, int queues);

 private:
  int waiting(CostClass cost_class) const { return waiting_[static_cast<std::size_t>(cost_class)]; }
  double load_of(Demand::Kind kind) const { return load_by_kind_[static_cast<std::size_t>(kind)]; }
  bool is_crowded_for(const ComponentLoad& component) const;

  double cpus_ = 1;
  double load_ = 0;
  std::array<double, 4> load_by_kind_{};
  std::array<int, 3> waiting_{};
  TimePoint pacer_;  ///< when the CPUs will have finished the computing that the blocking tasks started so far will do
};

}  // namespace reeve::scheduler
