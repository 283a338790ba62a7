// What the server knows of each application, and who is changing it. Thread-safe, and no call blocks.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "server/deployment/lifecycle/version.hpp"
#include "server/deployment/store/application_store.hpp"

namespace reeve::deployment {

struct Deployed {
  Manifest manifest;                                           ///< as it is on disk
  std::shared_ptr<const descriptors::Application> descriptor;  ///< of the current version; null until it has been read
  VersionRef running;
  std::string failure;       ///< why it does not run although it should
  std::string activity;      ///< such as "redeploying", while somebody holds the lock
  int crashes = 0;           ///< of its own process, since this version was started
  Duration restart_pause{};  ///< before the last restart

  /// "running", "admin", "restarting", "stopped" or "failed"; or the activity of one that is not running.
  std::string state() const;
  /// Why it does not serve, unless the operator has stopped it.
  std::string reason() const;
};

class ApplicationTable {
 public:
  /// The sole right to change one application, whether or not it exists yet.
  class DeploymentLock {
   public:
    /// Throws if somebody else holds it. `store` is swept when it is given up.
    DeploymentLock(ApplicationTable& table, const ApplicationStore& store, std::string name, std::string_view activity);
    ~DeploymentLock();
    DeploymentLock(const DeploymentLock&) = delete;
    DeploymentLock& operator=(const DeploymentLock&) = delete;

    const std::string& name() const { return name_; }
    Deployed get() const;
    void set(Deployed deployed) const;

   private:
    ApplicationTable& table_;
    const ApplicationStore& store_;
    const std::string name_;
  };

  /// In the order of their sequence.
  std::vector<Deployed> all() const EXCLUDES(mutex_);
  std::optional<Deployed> find(const std::string& name) const EXCLUDES(mutex_);

  void add(const VersionRef& version) EXCLUDES(mutex_);

  /// Every version that has not been unloaded: starting, running or draining. Oldest first.
  std::vector<VersionRef> versions() const EXCLUDES(mutex_);

 private:
  mutable Mutex mutex_;
  std::map<std::string, Deployed> entries_ GUARDED_BY(mutex_);
  WeakList<Version> versions_ GUARDED_BY(mutex_);
};

using DeploymentLock = ApplicationTable::DeploymentLock;

}  // namespace reeve::deployment
