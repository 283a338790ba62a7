// One version's instances of work managers and its executors in named pools, and which dispatch policy leads to which.
// Thread-safe.
//
// An executor that a reload leaves unused lives on until the version ends, so the work that it has queued still runs.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "server/containers/binding.hpp"
#include "server/deployment/dispatch/shared_limits.hpp"
#include "server/threads/self_tuning/work_manager.hpp"
#include "server/threads/stuck/stuck_watch.hpp"

namespace reeve::deployment {

/// An executor, with what the descriptors say about it.
struct ExecutorInfo {
  std::shared_ptr<threads::Executor> executor;
  std::optional<descriptors::ResolvedWorkManager> work_manager;  ///< if not set, `pool` is
  std::optional<descriptors::ThreadPool> pool;
  bool in_use = true;  ///< false once a reload has removed it

  /// Null if it is an executor in a named pool.
  threads::WorkManager* as_work_manager() const { return dynamic_cast<threads::WorkManager*>(executor.get()); }
};

class Executors final : public containers::Dispatcher {
 public:
  /// `version` is the number of the application's version, or 0 for the server's own executors.
  /// `on_stuck` is called when a work manager's shutdown trigger trips. It must not block.
  Executors(
      SharedLimits& limits, threads::StuckWatch& stuck_watch, descriptors::Resolution resolution, int version,
      Logger log, std::function<void()> on_stuck = [] {});
  virtual ~Executors() = default;

  const containers::Binding& bind(const std::string& module, const std::string& name) override EXCLUDES(mutex_);
  void close() override EXCLUDES(mutex_);

  const void* owner() const { return static_cast<const Dispatcher*>(this); }

  /// Binds every policy again, after the domain has changed.
  void follow(descriptors::Resolution resolution) EXCLUDES(mutex_);

  std::shared_ptr<const descriptors::Resolution> resolution() const EXCLUDES(mutex_);
  std::vector<ExecutorInfo> list() const EXCLUDES(mutex_);

  /// The module and name of each policy that has been asked for.
  using Policies = std::vector<std::pair<std::string, std::string>>;
  Policies policies() const EXCLUDES(mutex_);

 private:
  const containers::Binding& bind_locked(const std::string& module, const std::string& name) REQUIRES(mutex_);

  struct Entry : ExecutorInfo {
    std::weak_ptr<threads::NamedPool> named_pool;
    std::unique_ptr<threads::StuckTrigger> trigger;
  };

  containers::Binding::Target target_for(const descriptors::Dispatch& dispatch) REQUIRES(mutex_);
  Entry& entry_for(const descriptors::ResolvedWorkManager& work_manager) REQUIRES(mutex_);
  Entry& entry_for(const descriptors::ThreadPool& pool) REQUIRES(mutex_);
  Entry& hand_off_entry(const std::string& name) REQUIRES(mutex_);
  void adopt(threads::Executor& executor) REQUIRES(mutex_);
  void arm(Entry& entry, const std::optional<descriptors::StuckTrigger>& trigger);

  SharedLimits& limits_;
  threads::StuckWatch& stuck_watch_;
  const accounts::Owner version_;
  const Logger log_;
  const std::function<void()> on_stuck_;

  mutable Mutex mutex_;
  std::shared_ptr<const descriptors::Resolution> resolution_ GUARDED_BY(mutex_);
  std::deque<Entry> entries_ GUARDED_BY(mutex_);
  std::map<descriptors::Identity, Entry*> work_manager_entries_ GUARDED_BY(mutex_);
  std::map<std::pair<std::string, std::string>, containers::Binding> bindings_ GUARDED_BY(mutex_);
  std::size_t unknown_names_ GUARDED_BY(mutex_) = 0;  ///< of those in `bindings_`
  bool has_dropped_a_name_ GUARDED_BY(mutex_) = false;
  bool closed_ GUARDED_BY(mutex_) = false;
};

}  // namespace reeve::deployment
