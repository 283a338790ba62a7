// What differs between two configurations, in the operator's words. Pure functions; no secret appears in a result.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "server/deployment/configuration/configuration.hpp"

namespace reeve::deployment {

/// A component that gets another work manager or pool.
struct Move {
  std::string application;
  std::string module;
  std::string component;
  std::string from;
  std::string to;
};

struct Changes {
  std::vector<std::string> changed;
  std::vector<Move> moves;
  std::vector<std::string> need_restart;
};

/// The changes that take effect at once, a line each. App-deployments are left out.
std::vector<std::string> live_changes(const Configuration& before, const Configuration& after);

/// The changes among the work managers, request classes and constraints of one scope.
std::vector<std::string> scheduling_changes(const descriptors::Scheduling& old, const descriptors::Scheduling& now);

/// The changes that take effect only at the next start.
std::vector<std::string> restart_changes(const descriptors::Domain& old, const descriptors::Domain& now);

/// Adds the application's moves to `moves`, and to `diagnostics` what is wrong with it under `after` and was not under
/// `before`. `looked_up` holds the module and name of policies that its code has asked for.
void compare_resolutions(const descriptors::Application& application,
                         const std::vector<std::pair<std::string, std::string>>& looked_up,
                         const descriptors::Domain& before, const descriptors::Domain& after, std::vector<Move>& moves,
                         descriptors::Diagnostics& diagnostics);

}  // namespace reeve::deployment
