// The instances of a stateless or message-driven bean, each used by one thread at a time. Thread-safe.
#pragma once

#include <functional>
#include <vector>

#include "descriptors/model/beans.hpp"
#include "server/containers/module.hpp"

namespace reeve::containers {

/// How long a call waits for an instance that others are using.
inline constexpr std::chrono::seconds bean_access_timeout{30};

class InstancePool {
 public:
  InstancePool(const Registration& registration, const descriptors::Bean& bean);

  std::size_t limit() const { return limit_; }

  /// Builds `initial-beans-in-free-pool` instances, and at least one, so that a class that cannot be built fails the
  /// start and not the first call.
  void fill() EXCLUDES(mutex_);

  /// Calls `work` with a free instance and returns its result. Waits while all `limit()` are in use. Throws Failure.
  std::string use(const std::function<std::string(const ModuleObject&)>& work) EXCLUDES(mutex_);

  /// Destroys the instances. None may be in use.
  void clear() EXCLUDES(mutex_);

 private:
  ObjectRef create() const;
  ObjectRef take() EXCLUDES(mutex_);
  void wait_for_instance() REQUIRES(mutex_);
  void give_back(ObjectRef instance) EXCLUDES(mutex_);

  const Registration& registration_;
  const descriptors::Bean& bean_;
  const std::size_t limit_;

  Mutex mutex_;
  Condition returned_;
  std::vector<ObjectRef> free_ GUARDED_BY(mutex_);
  std::size_t in_use_ GUARDED_BY(mutex_) = 0;
};

}  // namespace reeve::containers
