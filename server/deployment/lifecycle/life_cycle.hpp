// Brings an application into the state that a manifest describes. Every verb and every app-deployment ends in apply(),
// which starts the new version, switches to it in one step, and retires the old one.
//
// Thread-safe. Its calls block, so they are made on workers. While application code starts or drains, only that
// application's DeploymentLock is held. Failures are exceptions whose text is meant for the operator, with details in
// the diagnostics.
#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <stop_token>
#include <string>

#include "server/deployment/lifecycle/application_table.hpp"
#include "server/support/call_context.hpp"

namespace reeve::deployment {

struct DeployOptions {
  Duration start = std::chrono::seconds{120};  ///< how long a version may take to start
  Duration drain = std::chrono::seconds{30};   ///< how long the old version has to finish its work
  bool strict = false;                         ///< a warning about the descriptors counts as an error
  std::optional<int> expected_version;         ///< the Deployer refuses if another version is the current one
  bool interruptible = true;                   ///< whether another command may make the start fail
  bool must_be_recorded = true;                ///< false: it takes effect even if the manifest cannot be written
};

/// A version that has left service, and the time that it has to finish what it had accepted.
struct Draining {
  VersionRef version;  ///< null when there was none
  TimePoint deadline;

  /// Waits until the version is unloaded, and forces it at the deadline or at an `interruption`. If it stays loaded
  /// even so, returns a sentence that says what holds it.
  std::string finish(const std::stop_token& interruption = {}) const;

  /// Waits, and returns whether the version was unloaded before the deadline.
  bool ends_in_time(const std::stop_token& interruption = {}) const {
    return !version || version->wait_until_unloaded(deadline, interruption);
  }
};

/// While it lives, the server's log lines on this thread count as the application's, so that `reeve logs` shows them.
class ApplicationLogScope {
 public:
  explicit ApplicationLogScope(const std::string& application) : scope_({}, application, "") {}

 private:
  const CallScope scope_;
};

class LifeCycle {
 public:
  LifeCycle(ApplicationStore store, ServerParts server, ConfigurationRef configuration);

  const ApplicationStore& store() const { return store_; }
  const ApplicationTable& table() const { return table_; }
  const Logger& log() const { return server_.for_versions.log; }
  ConfigurationRef configuration() const EXCLUDES(settings_mutex_);

  DeploymentLock lock(const std::string& name, ApplicationState activity,
                      DeploymentLock::Interrupt interrupt = DeploymentLock::Interrupt::restart,
                      std::stop_source operation = {});

  /// Null if somebody else holds the lock.
  std::unique_ptr<const DeploymentLock> try_lock(const std::string& name, ApplicationState activity);

  /// Write to disk, or discard, the sessions and stateful beans of an application that does not run.
  void save_state(const std::string& name) const;
  void drop_state(const std::string& name) const;

  /// Copies a new version into the store, and returns the manifest that would make it the current one.
  Manifest stage(const DeploymentLock& lock, StoredVersion version, const std::filesystem::path& plan,
                 const Progress& progress) const;

  /// Makes `wanted` the application's manifest, and starts or retires versions to match. If it throws, nothing has
  /// changed. Returns the version that has left service, which the caller may wait for.
  Draining apply(const DeploymentLock& lock, Manifest wanted, const DeployOptions& options,
                 descriptors::Diagnostics& diagnostics) EXCLUDES(switch_mutex_);

  /// Takes a manifest that is already on disk into the table, as an application that is not running.
  void register_stored(const DeploymentLock& lock, const Manifest& stored) EXCLUDES(switch_mutex_);

  /// Publishes the names of a first version before it starts. They answer that it is out of service until it runs,
  /// and also if it fails.
  void reserve_names(const DeploymentLock& lock, const Manifest& staged) EXCLUDES(switch_mutex_);

  /// Stores `plan` as the current version's, and applies the work managers, request classes and constraints of
  /// `planned`, which was read with that plan. If it throws, nothing has changed.
  void change_limits(const DeploymentLock& lock, const std::string& plan, const descriptors::Application& planned)
      EXCLUDES(switch_mutex_);

  /// From now on these versions, given by application, start in processes of their own whatever they ask for.
  void isolate(std::map<std::string, int> versions) EXCLUDES(settings_mutex_);

  /// Configures the server, and binds the dispatch policies of the running applications again, except for those that
  /// are `leaving`. If it throws, nothing has changed.
  void reconfigure(const ConfigurationRef& configuration, const std::set<std::string>& leaving,
                   descriptors::Diagnostics& diagnostics) EXCLUDES(switch_mutex_);

  /// For a shutdown: apply() and reconfigure() are refused from now on.
  void close() EXCLUDES(switch_mutex_);

  /// Returns false if close() has not been called by the deadline.
  bool wait_until_closed(TimePoint deadline) EXCLUDES(switch_mutex_);

 private:
  descriptors::Application read(const Manifest& manifest, descriptors::Diagnostics& diagnostics) const
      EXCLUDES(settings_mutex_);
  void prepare(const DeploymentLock& lock, Deployed& next, const DeployOptions& options,
               descriptors::Diagnostics& diagnostics) EXCLUDES(switch_mutex_);
  void switch_to(const DeploymentLock& lock, const Deployed& next, const DeployOptions& options,
                 descriptors::Diagnostics& diagnostics) EXCLUDES(switch_mutex_);
  void require_open() const REQUIRES(switch_mutex_);

  const ServerParts server_;
  const ApplicationStore store_;
  ApplicationTable table_;

  /// Held for the switch to a new version and for a change of configuration. No application code runs under it.
  Mutex switch_mutex_;
  Condition closing_;
  bool closed_ GUARDED_BY(switch_mutex_) = false;

  mutable Mutex settings_mutex_;  ///< a leaf
  ConfigurationRef configuration_ GUARDED_BY(settings_mutex_);
  std::map<std::string, int> isolated_versions_ GUARDED_BY(settings_mutex_);
};

}  // namespace reeve::deployment
