// The resources that one library holds. A handle is only a number, and is checked at each use. Thread-safe.
//
// A resource's destructor may block or run application code, so none is destroyed under the mutex.
#pragma once

#include <memory>
#include <unordered_map>
#include <utility>

#include "server/containers/boundary/call.hpp"
#include "server/support/mutex.hpp"

namespace reeve::containers {

class Handles {
 public:
  wire::Number add(std::shared_ptr<HandleTarget> resource) EXCLUDES(mutex_) {
    const Lock lock{mutex_};
    resources_.emplace(++last_, std::move(resource));
    return last_;
  }

  /// Throws Failure unless the handle is live and of this type.
  template <typename Type = HandleTarget>
  std::shared_ptr<Type> get(wire::Number handle) const EXCLUDES(mutex_) {
    const Lock lock{mutex_};
    const auto found = resources_.find(handle);
    auto resource = found != resources_.end() ? std::dynamic_pointer_cast<Type>(found->second) : nullptr;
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

 private:
  using Table = std::unordered_map<wire::Number, std::shared_ptr<HandleTarget>>;

  mutable Mutex mutex_;
  Table resources_ GUARDED_BY(mutex_);
  wire::Number last_ GUARDED_BY(mutex_) = 0;
};

}  // namespace reeve::containers
