// The resources that one library holds. A handle is only a number, and is checked at each use. Thread-safe.
//
// A resource's destructor may block or run application code, so none is destroyed under the mutex.
#pragma once

#include <memory>
#include <unordered_map>
#include <utility>

#include "server/containers/boundary/call.hpp"
#include "server/containers/quota.hpp"
#include "server/support/mutex.hpp"

namespace reeve::containers {

class Handles {
 public:
  explicit Handles(std::shared_ptr<Quota> quota) : quota_(std::move(quota)) {}

  /// Throws Failure if the application holds its whole share of handles. Call it before doing what cannot be undone.
  Quota::Permit reserve() { return quota_->take(); }

  wire::Number add(std::shared_ptr<HandleTarget> resource, Quota::Permit reserved) EXCLUDES(mutex_) {
    const Lock lock{mutex_};
    resources_.emplace(++last_, Row{std::move(resource), std::move(reserved)});
    return last_;
  }

  /// Never refuses. For handles whose number something else limits, such as the leases of a data source.
  wire::Number add(std::shared_ptr<HandleTarget> resource) EXCLUDES(mutex_) {
    return add(std::move(resource), quota_->take_regardless());
  }

  /// Throws Failure unless the handle is live and of this type.
  template <typename Type = HandleTarget>
  std::shared_ptr<Type> get(wire::Number handle) const EXCLUDES(mutex_) {
    const Lock lock{mutex_};
    const auto found = resources_.find(handle);
    auto resource = found != resources_.end() ? std::dynamic_pointer_cast<Type>(found->second.resource) : nullptr;
    if (!resource) throw Failure{REEVE_FAILED, "the module used a handle that it does not hold"};
    return resource;
  }

  void remove(wire::Number handle) EXCLUDES(mutex_) {
    Table::node_type removed;
    const Lock lock{mutex_};
    removed = resources_.extract(handle);
  }

  void clear() EXCLUDES(mutex_) {
    Table removed;
    const Lock lock{mutex_};
    removed.swap(resources_);
  }

  /// For when the library's code makes no more calls. A library may outlive its version, and its account must not.
  void close() EXCLUDES(mutex_) {
    clear();
    quota_.reset();
  }

 private:
  struct Row {
    std::shared_ptr<HandleTarget> resource;
    Quota::Permit permit;
  };
  using Table = std::unordered_map<wire::Number, Row>;

  std::shared_ptr<Quota> quota_;
  mutable Mutex mutex_;
  Table resources_ GUARDED_BY(mutex_);
  wire::Number last_ GUARDED_BY(mutex_) = 0;
};

}  // namespace reeve::containers
