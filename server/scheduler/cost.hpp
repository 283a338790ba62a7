// What one component's tasks cost, learned as they run. Not thread-safe.
#pragma once

#include <cstdint>
#include <optional>

#include "server/scheduler/usage.hpp"

namespace reeve::scheduler {

enum class CostClass : std::uint8_t {
  brief,     ///< under 0.1 ms, so that measuring each task would cost too much
  computes,  ///< on a CPU for at least as long as it is blocked
  blocks,    ///< blocked for longer than it is on a CPU
};

class Cost {
 public:
  CostClass cost_class() const;

  /// How much of a CPU one running task wants, from 0 to 1. It is rounded so that sums of weights are exact.
  double weight() const;

  /// Mean CPU time, in seconds.
  double cpu() const { return cpu_; }

  /// What a task that was not measured has probably used, in `wall` on its thread.
  Usage likely_usage(Duration wall) const;

  /// Call it when a task starts. Returns whether that task should be measured.
  bool take_measurement();

  /// A task has ended. If it was not measured, `seen_blocked` tells whether its time was spent blocked.
  void learn(Duration wall, const std::optional<Usage>& usage, bool seen_blocked);

  /// Instead of learn(), for a task that has waited for a database server. However short it is, it is not brief. Its
  /// wait for a CPU counts as blocked time, since a database on this machine is usually what holds the CPU.
  void learn_round_trip(Duration wall, const std::optional<Usage>& usage);

  /// A task that is still running has already been blocked for `span`.
  void note_blocked(Duration span);

  /// A task that was expected to be brief is still computing.
  void note_overrun();

 private:
  void note_cpu_wait(const Usage& usage);
  void blend(double cpu, double blocked);

  // Means, in seconds. Neither includes waiting for a CPU, which depends on the machine and not on the component.
  double cpu_ = 1e-3;
  double blocked_ = 0;
  double cpu_wait_ = 0;  ///< of the measured tasks, only for likely_usage()
  int learned_ = 0;
  bool makes_round_trips_ = false;  ///< the last task did
  double unmeasured_cpu_ = 0;
};

}  // namespace reeve::scheduler
