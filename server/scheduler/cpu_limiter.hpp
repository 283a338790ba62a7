// Whether one more request would get anything done, given what the CPUs already have to do. This is all that sizes the
// pool: it is as large as the gate and the ceiling let it become. Not thread-safe.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "server/scheduler/cost.hpp"

namespace reeve::scheduler {

/// One component of one work manager, as the gate sees it.
struct ComponentLoad {
  Cost cost;
  double load = 0;
  int running = 0;
  int waiting = 0;                             ///< lanes
  CostClass counted_as = CostClass::computes;  ///< where those lanes are in the gate's totals
};

/// What one running request asks of the CPUs.
struct Demand {
  enum class Kind : std::uint8_t {
    brief,
    ordinary,
    endless,  ///< has run for so long that it may never end
  };

  double weight = 0;
  Kind kind = Kind::ordinary;

  static Demand expected_of(const Cost& cost);
  /// Of a request that was seen to be runnable at this age.
  static Demand when_runnable(Duration age);
};

class CpuLimiter {
 public:
  double cpus() const { return cpus_; }
  void set_cpus(double cpus) { cpus_ = cpus; }
  double load() const { return load_; }
  bool is_saturated() const { return load_ >= cpus_; }

  /// `in_turn` is false when a class with an earlier turn is held by this gate.
  bool allows(const ComponentLoad& component, bool is_first_in_line, TimePoint now) const;

  /// Short cuts that spare a search. Each is false only if allows() is false for all that waits.
  bool may_allow_any() const;
  bool may_allow_any_to_overtake() const { return !is_saturated() || waiting(CostClass::blocks) > 0; }

  void note_start(const ComponentLoad& component, TimePoint now);
  void change_demand(ComponentLoad& component, Demand from, Demand to);

  /// Call when the profile gains or loses a waiting lane, and with 0 when its cost has changed.
  void count_waiting(ComponentLoad& component, int queues);

 private:
  int waiting(CostClass cost_class) const { return waiting_[static_cast<std::size_t>(cost_class)]; }
  double load_of(Demand::Kind kind) const { return load_by_kind_[static_cast<std::size_t>(kind)]; }
  bool is_crowded() const;

  double cpus_ = 1;
  double load_ = 0;
  std::array<double, 3> load_by_kind_{};
  std::array<int, 3> waiting_{};
  TimePoint pacer_;  ///< when the CPUs will have done what the blocking requests started so far will ask of them
};

}  // namespace reeve::scheduler
