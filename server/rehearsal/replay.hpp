// Sends recorded traffic through the real scheduler on a virtual clock.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "server/rehearsal/figures.hpp"
#include "server/rehearsal/traffic.hpp"

namespace reeve::rehearsal {

/// The first task that fared far worse than its component's recorded ones: it was refused although none of those was,
/// or it waited for over twice their p99 response, and over 50 ms.
struct FirstTrouble {
  ManagerName manager;
  std::string component;
  Duration after{};  ///< from the start of the period to its arrival
  bool is_refusal = false;
  std::string_view limit;
};

struct ReplayResult {
  Summaries summaries;
  std::optional<FirstTrouble> first_trouble;
  std::vector<std::string> warnings;
};

/// With a `load` of 3 the tasks arrive three times as fast, and three times over, so the period keeps its length. The
/// same arguments give the same result. Throws std::runtime_error if the setup is not valid, or the replay would be too
/// large.
ReplayResult replay(const Traffic& traffic, const Setup& setup, double load);

}  // namespace reeve::rehearsal
