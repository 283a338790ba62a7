// A connection that a module has leased, and the record of those that a request's handlers hold.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "server/containers/boundary/call.hpp"
#include "server/resources/data/data_source.hpp"
#include "server/support/mutex.hpp"

namespace reeve::containers {

struct ApplicationContext;

/// Thread-safe.
class LeaseHandle final : public HandleTarget {
 public:
  explicit LeaseHandle(resources::ConnectionLease lease) : lease_(std::move(lease)) {}

  bool receive(Call& call) override EXCLUDES(mutex_);

  /// Lets the server use the connection, with no statement of the module's in between. Returns what `use` returns, or
  /// false if another thread is running a statement on it.
  bool lend(const std::function<bool(resources::ConnectionLease&)>& use) EXCLUDES(mutex_);

 private:
  std::atomic<bool> is_executing_{false};
  Mutex mutex_;  ///< it comes before the data source's mutexes
  resources::ConnectionLease lease_ GUARDED_BY(mutex_);
};

/// Stands on the stack while a request has a worker, and records the leases that are taken on that thread meanwhile.
class LeaseScope {
 public:
  LeaseScope() : outer_(std::exchange(innermost, this)) {}
  ~LeaseScope() { innermost = outer_; }
  LeaseScope(const LeaseScope&) = delete;
  LeaseScope& operator=(const LeaseScope&) = delete;

  /// Does nothing outside a scope.
  static void record(const ApplicationContext& version, const resources::DataSource& source,
                     const std::shared_ptr<LeaseHandle>& lease);

  /// The recorded leases that `version` still holds of `source`.
  static std::vector<std::shared_ptr<LeaseHandle>> held(const ApplicationContext& version,
                                                        const resources::DataSource& source);

 private:
  struct Entry {
    const ApplicationContext* version;
    const resources::DataSource* source;
    std::weak_ptr<LeaseHandle> lease;
  };

  static inline thread_local LeaseScope* innermost = nullptr;

  LeaseScope* const outer_;
  mutable std::vector<Entry> entries_;  ///< mutable, since record() also reaches scopes that are declared const
};

}  // namespace reeve::containers
