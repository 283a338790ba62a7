// Keeps the applications in step with config.xml's app-deployment elements, at start and at each reload.
#pragma once

#include <list>
#include <set>
#include <stop_token>
#include <string>
#include <vector>

#include "server/deployment/lifecycle/life_cycle.hpp"

namespace reeve::deployment {

/// Text that changes whenever the element's source or plan does. Empty if one of them cannot be read.
std::string fingerprint_of(const descriptors::AppDeployment& element);

/// Whether the current version was copied from the element's source and plan as they are now.
bool is_up_to_date(const Manifest& manifest, const descriptors::AppDeployment& element);

/// Copies the element's source into the store, and returns the manifest that would make it the current version.
Manifest stage_element(LifeCycle& life_cycle, const DeploymentLock& lock, const descriptors::AppDeployment& element);

/// For a deployment that no command waits for.
void log_warnings(const LifeCycle& life_cycle, const std::string& name, const descriptors::Diagnostics& diagnostics);

/// Why a start has failed, in one line.
std::string first_cause(const descriptors::Diagnostics& diagnostics, const std::exception& error);

/// Returns the first cause of a failed start. If no version is in service, `list` shows that cause from now on.
std::string set_failure(const DeploymentLock& lock, const descriptors::Diagnostics& diagnostics,
                        const std::exception& error);

/// The same, and logs all the causes.
std::string record_failure(LifeCycle& life_cycle, const DeploymentLock& lock,
                           const descriptors::Diagnostics& diagnostics, const std::exception& error);

/// What one reload does to the app-deployments. Not thread-safe.
class AppDeployments {
 public:
  /// Finds the differences, and changes nothing. A name that the command line has deployed is an error.
  AppDeployments(LifeCycle& life_cycle, const descriptors::Domain& domain, descriptors::Diagnostics& diagnostics);

  /// Says what changes, in a line for each application.
  std::vector<std::string> describe() const;

  /// The applications whose running version will not see the new configuration.
  std::set<std::string> leaving() const;

  /// Deploys in order. After a failure, configure the server as it was, and then undo().
  void apply(const descriptors::Domain& before, descriptors::Diagnostics& diagnostics);
  void undo();

  /// Gives up the chance to undo(), and unlocks the applications that stay.
  void commit();

  /// After commit(): deletes the sessions of the removed applications, and waits for the versions that have left
  /// service. Both may take long, so the caller should hold no lock.
  void finish(descriptors::Diagnostics& diagnostics);

 private:
  struct Step {
    Step(LifeCycle& life_cycle, const std::string& name, const std::stop_source& reload)
        : lock(life_cycle.lock(name, ApplicationState::reloading, DeploymentLock::Interrupt::restart, reload)),
          before(lock.get().manifest) {}

    const DeploymentLock lock;
    const Manifest before;
  };

  LifeCycle& life_cycle_;
  std::vector<std::string> removed_;
  std::vector<descriptors::AppDeployment> changed_;
  std::set<std::string> replaced_;       ///< the changed ones that had a version before
  std::set<std::string> failed_;         ///< the changed ones that could not be deployed
  const std::stop_source interruption_;  ///< shared by the locks of all the steps
  std::list<Step> steps_;
  std::vector<Draining> draining_;
};

}  // namespace reeve::deployment
