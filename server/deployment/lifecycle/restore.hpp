// Starts the domain's applications when the server starts.
#pragma once

#include <functional>

#include "server/deployment/lifecycle/life_cycle.hpp"
#include "server/deployment/lifecycle/previous_crash.hpp"

namespace reeve::deployment {

/// Starts the applications one after another, in their order, and returns when all have started or failed.
///
/// A slow start does not keep the others waiting. Once one has taken a second, the rest of its deployment-order start
/// beside it, and a second later `serve_early` is called if any application runs. After five seconds the slow ones are
/// left to finish by themselves, and the next deployment-order begins.
///
/// Throws if config.xml and the command line have both deployed a name.
void restore_applications(LifeCycle& life_cycle, threads::Workers& workers, PreviousCrash previous_crash,
                          const std::function<void()>& serve_early);

}  // namespace reeve::deployment
