// Starts the domain's applications when the server starts.
#pragma once

#include <cstdint>
#include <functional>
#include <future>
#include <vector>

#include "server/deployment/lifecycle/life_cycle.hpp"
#include "server/deployment/lifecycle/previous_crash.hpp"

namespace reeve::deployment {

enum class StartRule : std::uint8_t {
  /// The domain goes on as it was left. A stopped application stays stopped, and if an app-deployment's source has
  /// changed and fails, the stored version starts.
  as_stored,
  /// Every app-deployment starts, and only from its source as it is now.
  as_given,
};

/// For each application, a future that is ready once it has started or failed.
using Starts = std::vector<std::shared_future<void>>;

/// Starts the applications one after another, in their order, and returns when all have started or failed. One
/// that fails is tried again in the background, ever more slowly, until it runs or the operator stops it.
///
/// A slow start does not keep the others waiting. Once one has taken a second, the rest of its deployment-order start
/// beside it, and a second later `serve_early` is called if any application runs. After five seconds the slow ones are
/// left to finish by themselves, and the next deployment-order begins.
///
/// Throws if config.xml and the command line have both deployed a name.
Starts restore_applications(LifeCycle& life_cycle, threads::Workers& workers, PreviousCrash previous_crash,
                            StartRule rule, const std::function<void()>& serve_early);

}  // namespace reeve::deployment
