// The caches of sessions and stateful beans. They belong to an application rather than to a version, so what is in them
// carries over a redeployment. Thread-safe. All functions but counters() and statements() may block, so they are called
// on workers.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "server/resources/passivation/state_cache.hpp"
#include "server/resources/passivation/state_store.hpp"
#include "server/support/mutex.hpp"

namespace reeve::containers {

class StateCaches {
 public:
  StateCaches(const std::filesystem::path& file, const resources::StateLimits& limits, io::AlarmClock& alarms,
              std::shared_ptr<threads::Executor> housekeeping, Logger log)
      : store_(file, limits), alarms_(alarms), housekeeping_(std::move(housekeeping)), log_(std::move(log)) {}

  /// Creates the application's cache of that kind, or gives the existing one these settings. Sets `settings.executor`.
  std::shared_ptr<resources::StateCache> open(const std::string& application, const std::string& kind,
                                              resources::StateCacheSettings settings) EXCLUDES(mutex_);

  /// Writes an application's state to disk.
  void passivate(const std::string& application, TimePoint deadline) EXCLUDES(mutex_);

  /// Writes the entries that are not in use, of the caches whose kind begins with `kind_prefix`.
  void passivate_idle(const std::string& application, std::string_view kind_prefix) EXCLUDES(mutex_);

  /// Deletes an application's state, in memory and on disk.
  void drop(const std::string& application) EXCLUDES(mutex_);

  /// By kind.
  std::map<std::string, resources::StateCacheCounters> counters(const std::string& application) const EXCLUDES(mutex_);

  std::vector<accounts::Statement> statements() const { return store_.statements(); }

 private:
  using Caches = std::map<std::string, std::shared_ptr<resources::StateCache>>;

  Caches caches_of(const std::string& application) const EXCLUDES(mutex_);

  resources::StateStore store_;
  io::AlarmClock& alarms_;
  const std::shared_ptr<threads::Executor> housekeeping_;
  const Logger log_;

  mutable Mutex mutex_;
  std::map<std::string, Caches> applications_ GUARDED_BY(mutex_);
};

}  // namespace reeve::containers
