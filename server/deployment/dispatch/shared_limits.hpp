// What applications share by naming it: request classes, constraints and named thread pools. Thread-safe.
//
// All who name the same class or constraint get the same object, for as long as any of them uses it.
// So a constraint holds across applications, across the two
// versions of a redeployment, and across reloads.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "descriptors/resolution.hpp"
#include "server/deployment/dispatch/limit_linker.hpp"
#include "server/support/mutex.hpp"
#include "server/threads/named/named_pool.hpp"
#include "server/threads/self_tuning/pool.hpp"

namespace reeve::deployment {

class SharedLimits {
 public:
  SharedLimits(threads::Workers& workers, threads::SelfTuningPool& pool, Logger log)
      : workers_(workers), pool_(pool), log_(std::move(log)) {}

  /// Creates, changes and drops the named pools and the domain's classes and constraints, to match `domain`.
  void configure(const descriptors::Domain& domain) EXCLUDES(mutex_);

  /// Updates an application's own classes and constraints to the values in `resolution`.
  void apply(const descriptors::Resolution& resolution) EXCLUDES(mutex_);

  /// Links a work manager to its class and constraints. It creates those that are missing, and changes none that
  /// exists, so a version that is only starting has no effect on the one in service.
  scheduler::WorkManagerSettings settings_for(const descriptors::ResolvedWorkManager& work_manager) EXCLUDES(mutex_);

  /// Null once a reload has removed it.
  std::shared_ptr<threads::NamedPool> find_pool(const std::string& name) const EXCLUDES(mutex_);
  std::vector<std::shared_ptr<threads::NamedPool>> pools() const EXCLUDES(mutex_);

  threads::SelfTuningPool& self_tuning_pool() const { return pool_; }

 private:
  using Factories = std::vector<std::pair<descriptors::ThreadFactory, std::shared_ptr<ThreadFactory>>>;
  std::shared_ptr<ThreadFactory> factory_for(const descriptors::ThreadFactory& wanted) REQUIRES(mutex_);

  threads::Workers& workers_;
  threads::SelfTuningPool& pool_;
  const Logger log_;

  mutable Mutex mutex_;
  LimitLinker<threads::SelfTuningPool> linker_ GUARDED_BY(mutex_){pool_};
  /// Keeps the domain's classes and constraints alive, and so in `status`, while no application uses them.
  std::vector<scheduler::WorkManagerSettings> domain_settings_ GUARDED_BY(mutex_);
  std::map<std::string, std::shared_ptr<threads::NamedPool>> pools_ GUARDED_BY(mutex_);
  Factories factories_ GUARDED_BY(mutex_);
};

}  // namespace reeve::deployment
