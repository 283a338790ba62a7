// Makes an application be what a manifest says. Every verb, and every app-deployment, comes down to apply().
//
// Thread-safe; for workers. Nothing is held while application code starts or drains: the mutex covers only the switch
// itself, and a change of configuration. Failures are exceptions fit for the operator, with details in the diagnostics.
#pragma once

#include <chrono>
#include <map>
#include <set>
#include <string>

#include "server/deployment/lifecycle/application_table.hpp"

namespace reeve::deployment {

/// How much patience a change is made with.
struct DeployOptions {
  Duration start = std::chrono::seconds{120};
  Duration drain = std::chrono::seconds{30};
  bool strict = false;  ///< warnings about the descriptors refuse it
};

/// A version that has left service, and the time that it has to finish what it had accepted.
struct Draining {
  VersionRef version;  ///< null when there was none
  TimePoint deadline;

  /// Waits, and past the deadline forces. Says what holds the version if it is still not unloaded; empty if it is.
  std::string finish() const;

  /// Whether it ends by itself before the deadline.
  bool ends_in_time() const { return !version || version->wait_until_unloaded(deadline); }
};

/// What a server is told about the crash of the one before it.
struct PreviousCrash {
  std::string record;                                ///< empty if there was none
  std::map<std::string, std::string> not_to_deploy;  ///< app-deployments whose new version crashed it, and how
};

class LifeCycle {
 public:
  LifeCycle(ApplicationStore store, ServerParts server, ConfigurationRef configuration);

  const ApplicationStore& store() const { return store_; }
  const ApplicationTable& table() const { return table_; }
  const Logger& log() const { return server_.for_versions.log; }
  ConfigurationRef configuration() const EXCLUDES(configuration_mutex_);

  DeploymentLock lock(const std::string& name, ApplicationState activity,
                      DeploymentLock::Interrupt interrupt = DeploymentLock::Interrupt::restart);

  /// Write to disk, or discard, the sessions and stateful beans of an application that does not run.
  void save_state(const std::string& name) const;
  void drop_state(const std::string& name) const;

  /// Copies a new version into the store, and returns the manifest that would make it the current one.
  Manifest stage(const DeploymentLock& lock, StoredVersion version, const std::filesystem::path& plan,
                 const Progress& progress) const;

  /// All or nothing.
  Draining apply(const DeploymentLock& lock, Manifest wanted, const DeployOptions& options,
                 descriptors::Diagnostics& diagnostics) EXCLUDES(switch_mutex_);

  /// Takes a manifest that is already on disk into the table, as an application that is not running.
  void register_stored(const DeploymentLock& lock, const Manifest& stored) EXCLUDES(switch_mutex_);

  /// Configures the server and binds the running applications again, but for those that are `leaving`. All or nothing.
  void reconfigure(const ConfigurationRef& configuration, const std::set<std::string>& leaving,
                   descriptors::Diagnostics& diagnostics) EXCLUDES(switch_mutex_);

  /// From now on nothing changes.
  void close() EXCLUDES(switch_mutex_);

 private:
  void prepare(const DeploymentLock& lock, Deployed& next, const DeployOptions& options,
               descriptors::Diagnostics& diagnostics) EXCLUDES(switch_mutex_);
  void switch_to(const DeploymentLock& lock, const Deployed& next, descriptors::Diagnostics& diagnostics)
      EXCLUDES(switch_mutex_);
  void require_open() const REQUIRES(switch_mutex_);

  const ServerParts server_;
  const ApplicationStore store_;
  ApplicationTable table_;

  Mutex switch_mutex_;
  bool closed_ GUARDED_BY(switch_mutex_) = false;

  mutable Mutex configuration_mutex_;  ///< a leaf
  ConfigurationRef configuration_ GUARDED_BY(configuration_mutex_);
};

}  // namespace reeve::deployment
