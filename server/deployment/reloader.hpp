// Changes a running server's configuration, all or nothing. Thread-safe; for workers. Changes are made one at a time.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "server/deployment/configuration/changes.hpp"
#include "server/deployment/configuration/config_file.hpp"
#include "server/deployment/lifecycle/life_cycle.hpp"

namespace reeve::deployment {

class Reloader {
 public:
  /// `server` is the name that the daemon was started with.
  Reloader(DomainFolder folder, LifeCycle& life_cycle, std::optional<std::string> server);

  /// Must not block or throw, and must stay valid for as long as changes can be made.
  using Follower = std::function<void(const Configuration&)>;

  /// It hears of each configuration that is applied from now on.
  void attach(Follower follower) EXCLUDES(mutex_);

  /// Applies the files as they are.
  Changes reload(bool dry_run, descriptors::Diagnostics& diagnostics) EXCLUDES(mutex_);

  /// Writes the edit to config.xml and applies it. Refuses while the file has changes that have not been applied.
  Changes edit(const ConfigEdit& edit, bool dry_run, descriptors::Diagnostics& diagnostics) EXCLUDES(mutex_);

  /// Applies the users' files alone.
  void reload_users() EXCLUDES(mutex_);

 private:
  struct Proposal;

  ConfigurationRef read(std::string text, descriptors::Diagnostics& diagnostics,
                        const ResourceTexts& pinned = {}) const;
  Changes apply(const Proposal& proposal, std::vector<Draining>& draining, descriptors::Diagnostics& diagnostics)
      REQUIRES(mutex_);

  const DomainFolder folder_;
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
