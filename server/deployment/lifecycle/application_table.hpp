// What the server knows of each application, and who is changing it. Thread-safe. The table's mutex is held only to
// copy an entry, so a report never waits for a deployment.
#pragma once

#include <map>
#include <memory>
#include <optional>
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
    std::weak_ptr<Version> starting;  ///< the last version that the lock's holder began to start
    int interrupters = 0;             ///< the commands that wait for the holder to give the lock up
  };

  mutable Mutex mutex_;
  Condition unlocked_;
  std::map<std::string, Entry> entries_ GUARDED_BY(mutex_);
  WeakList<Version> versions_ GUARDED_BY(mutex_);
};

/// The sole right to change one application, whether or not it exists yet.
class DeploymentLock {
 public:
  /// Whose work the new holder may interrupt in order to get the lock.
  enum class Interrupt : std::uint8_t {
    nobody,
    restart,  ///< the server's own restart of an isolated application
  };

  /// Throws if somebody else holds the lock and is not to be interrupted.
  DeploymentLock(ApplicationTable& table, const ApplicationStore& store, std::string name, ApplicationState activity,
                 Interrupt interrupt);
  /// Removes the application's files that its manifest does not name.
  ~DeploymentLock();
  DeploymentLock(const DeploymentLock&) = delete;
  DeploymentLock& operator=(const DeploymentLock&) = delete;

  const std::string& name() const { return name_; }
  Deployed get() const;
  void set(Deployed deployed) const;

  /// Lists a version that is about to start, so that reports show it and its start can be interrupted.
  void add_starting(const VersionRef& version) const;

 private:
  void interrupt_holder(ApplicationTable::Entry& entry) REQUIRES(table_.mutex_);

  ApplicationTable& table_;
  const ApplicationStore& store_;
  const std::string name_;
};

}  // namespace reeve::deployment
