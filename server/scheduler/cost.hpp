// What one component's requests cost, learned as they run. Not thread-safe.
#pragma once

#include <cstdint>
#include <optional>

#include "server/scheduler/usage.hpp"

namespace reeve::scheduler {

enum class CostClass : std::uint8_t {
  brief,     ///< over so soon that measuring it would cost too much
  computes,  ///< on a CPU for at least as long as it is blocked
  blocks,
};

class Cost {
 public:
  CostClass cost_class() const;

  /// How much of a CPU one running request wants, from 0 to 1. Sums of weights are exact.
  double weight() const;

  /// Mean CPU time, in seconds.
  double cpu() const { return cpu_; }

  /// Whether the request that now starts should have its usage measured.
  bool take_measurement();

  /// A request has ended. `seen_blocked` helps where it was not measured.
  void learn(Duration wall, const std::optional<Usage>& usage, bool seen_blocked);

  /// A request that still runs has already been blocked for so long.
  void note_blocked(Duration span);

  /// A request that should have been brief is still runnable.
  void note_overrun();

 private:
  void blend(double cpu, double blocked);

  // Means, in seconds. Time spent waiting for a CPU is in neither: it tells of the machine, not of the component.
  double cpu_ = 1e-3;
  double blocked_ = 0;
  int learned_ = 0;
  double unmeasured_cpu_ = 0;
};

}  // namespace reeve::scheduler
