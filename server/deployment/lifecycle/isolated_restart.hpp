// Starts an isolated application again after its process has ended.
#pragma once

#include "server/deployment/lifecycle/life_cycle.hpp"

namespace reeve::deployment {

/// Tries to replace `crashed`, for as long as it is the version in service. It waits between attempts, so it needs a
/// thread of its own.
void restart_isolated(LifeCycle& life_cycle, const VersionRef& crashed);

}  // namespace reeve::deployment
