// Changes a running server's configuration, all or nothing. Thread-safe. Its calls block, and are carried out one at a
// time.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "server/deployment/configuration/changes.hpp"
#include "server/deployment/configuration/config_file.hpp"
#include "server/deployment/lifecycle/app_deployments.hpp"

namespace reeve::deployment {

class Reloader {
 public:
  /// `server` is the name that the daemon was started with.
  Reloader(DomainFolder folder, Logging& logging, LifeCycle& life_cycle, std::optional<std::string> server);

  /// Is told of each configuration that is applied. It must not block or throw, and must stay valid for as long as
  /// changes can be made.
  using Follower = std::function<void(const Configuration&)>;

  void attach(Follower follower) EXCLUDES(mutex_);

  /// Applies the files as they are. It reopens the log files even if it refuses the rest, since logrotate relies on
  /// that.
  Changes reload(bool dry_run, descriptors::Diagnostics& diagnostics) EXCLUDES(mutex_);

  /// Writes the edit to config.xml and applies it. Refuses while the file has changes that have not been applied.
  /// An edit of what an application defines goes to that application's plan instead.
  Changes edit(const ConfigEdit& edit, bool dry_run, descriptors::Diagnostics& diagnostics) EXCLUDES(mutex_);

  /// Applies the users' files alone.
  void reload_users() EXCLUDES(mutex_);

 private:
  struct Proposal;

  ConfigurationRef read(std::string text, descriptors::Diagnostics& diagnostics,
                        const ResourceTexts& pinned = {}) const;
  Changes apply(const Proposal& proposal, std::optional<AppDeployments>& deployments,
                descriptors::Diagnostics& diagnostics) REQUIRES(mutex_);

  const DomainFolder folder_;
  Logging& logging_;
  LifeCycle& life_cycle_;
  const std::optional<std::string> server_;
  const descriptors::Domain at_start_;

  Mutex mutex_;
  std::vector<Follower> followers_ GUARDED_BY(mutex_);
};

/// The same edit, for the holder of the lock of a domain whose server is down.
Changes edit_offline(const DomainFolder& folder, const ConfigEdit& edit, bool dry_run,
                     descriptors::Diagnostics& diagnostics);

/// What the next start would change.
Changes compare_offline(const DomainFolder& folder, descriptors::Diagnostics& diagnostics);

}  // namespace reeve::deployment
