// What the server knows of each application, and who is changing it. Thread-safe. The table's mutex is held only to
// copy an entry, so a report never waits for a deployment.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "server/deployment/lifecycle/application_state.hpp"
#include "server/deployment/lifecycle/version.hpp"
#include "server/deployment/store/application_store.hpp"

namespace reeve::deployment {

/// A copy of what is known about one application.
struct Deployed {
  Manifest manifest;                                           ///< as it is on disk
  std::shared_ptr<const descriptors::Application> descriptor;  ///< of the current version; null until it has been read
  VersionRef running;                                          ///< the version in service, or null
  std::string failure;                                         ///< why it does not run although it should
  std::optional<ApplicationState> activity;                    ///< what the holder of its DeploymentLock is doing
  int crashes = 0;                                             ///< of its own process, since this version was started
  Duration restart_pause{};                                    ///< how long the server waited before the last restart

  /// The activity is the state only while no version is in service.
  ApplicationState state() const;
  /// Why it does not serve. Empty if it serves, or if the operator has stopped it.
  std::string reason() const;
};

class ApplicationTable {
 public:
  /// In the order in which they were first deployed.
  std::vector<Deployed> all() const EXCLUDES(mutex_);
  std::optional<Deployed> find(const std::string& name) const EXCLUDES(mutex_);

  /// Every version that has not been unloaded: starting, running or draining. Oldest first.
  std::vector<VersionRef> versions() const EXCLUDES(mutex_);

 private:
  friend class DeploymentLock;

  struct Entry {
    Deployed deployed;
    std::stop_source holder{std::nostopstate};  ///< interrupts the holder of the lock
  };

  mutable Mutex mutex_;
  Condition unlocked_;
  std::map<std::string, Entry> entries_ GUARDED_BY(mutex_);
  WeakList<Version> versions_ GUARDED_BY(mutex_);
};

/// The sole right to change one application, whether or not it exists yet. Another command may interrupt the holder,
/// who then gives up every wait for application code and releases the lock.
class DeploymentLock {
 public:
  /// Whom to interrupt if the lock is taken.
  enum class Interrupt : std::uint8_t {
    nobody,
    restart,  ///< only the server's own restart of an isolated application, or its retry of a failed start
    anybody,
  };

  /// Throws if somebody else holds the lock and keeps it. An operation that locks several applications passes the same
  /// `operation` for each, so that an interruption of one reaches it wherever it waits.
  DeploymentLock(ApplicationTable& table, const ApplicationStore& store, std::string name, ApplicationState activity,
                 Interrupt interrupt, std::stop_source operation);
  /// Removes the application's files that its manifest does not name.
  ~DeploymentLock();
  DeploymentLock(const DeploymentLock&) = delete;
  DeploymentLock& operator=(const DeploymentLock&) = delete;

  const std::string& name() const { return name_; }
  Deployed get() const;
  void set(Deployed deployed) const;

  /// Lists a version that is about to start, so that reports show it.
  void add_version(const VersionRef& version) const;

  /// A stop is requested when another command wants this lock.
  const std::stop_token& interruption() const { return interruption_; }

  /// Whether another holder was interrupted to get this lock.
  bool was_taken_over() const { return was_taken_over_; }

 private:
  ApplicationTable& table_;
  const ApplicationStore& store_;
  const std::string name_;
  const std::stop_token interruption_;
  bool was_taken_over_ = false;
};

}  // namespace reeve::deployment
