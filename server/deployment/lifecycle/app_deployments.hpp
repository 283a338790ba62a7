// Keeps the applications in step with config.xml's app-deployment elements, at start and at each reload.
#pragma once

#include <deque>
#include <set>
#include <string>
#include <vector>

#include "server/deployment/lifecycle/life_cycle.hpp"

namespace reeve::deployment {

/// What one reload does to them. For one thread.
class AppDeployments {
 public:
  /// Only looks. A name that the command line has deployed is an error.
  AppDeployments(LifeCycle& life_cycle, const descriptors::Domain& domain, descriptors::Diagnostics& diagnostics);

  /// For the operator, a line each.
  std::vector<std::string> describe() const;

  /// Those whose running version will not see the new configuration.
  std::set<std::string> leaving() const;

  /// Deploys in order. After a failure, configure the server as it was, and then undo().
  void apply(const descriptors::Domain& before, descriptors::Diagnostics& diagnostics);
  void undo();

  /// Makes the removals final. Returns the versions that have left service.
  std::vector<Draining> commit();

 private:
  struct Step {
    Step(LifeCycle& life_cycle, const std::string& name)
        : lock(life_cycle.lock(name, ApplicationState::reloading)), before(lock.get().manifest) {}

    const DeploymentLock lock;
    const Manifest before;
  };

  LifeCycle& life_cycle_;
  std::vector<std::string> removed_;
  std::vector<descriptors::AppDeployment> changed_;
  std::set<std::string> replaced_;  ///< of the changed ones
  std::set<std::string> failed_;    ///< likewise
  std::deque<Step> steps_;
  std::vector<Draining> draining_;
};

/// Brings back every application when the server starts, in order. One that fails is marked so, and one that is slow
/// is left to finish by itself. Throws if config.xml and the command line have both deployed a name.
void restore_applications(LifeCycle& life_cycle, threads::Workers& workers, PreviousCrash previous_crash);

}  // namespace reeve::deployment
