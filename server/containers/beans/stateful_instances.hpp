// The instances of a stateful bean, one for each client. Thread-safe; for workers.
//
// They live in a cache that the application's versions share. An instance is either an object in the version that
// called it last, or only its saved state. To move to another version it is passivated in the old one and activated in
// the new.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "descriptors/model/beans.hpp"
#include "server/containers/module.hpp"
#include "server/support/weak_list.hpp"

namespace reeve::resources {
class StateCache;
}

namespace reeve::containers {

class StatefulInstances {
 public:
  StatefulInstances(const Module& module, const Registration& registration, const descriptors::Bean& bean);

  /// All three throw Failure.
  std::string create() EXCLUDES(mutex_);
  std::string use(const std::string& id, const std::function<std::string(const ModuleObject&)>& work) EXCLUDES(mutex_);
  void remove(const std::string& id);

  /// Turns each object of this version into saved state. Call it when no more calls can reach this version.
  void passivate_all() EXCLUDES(mutex_);

 private:
  class Instance;
  class Entry;

  ObjectRef build(const std::shared_ptr<Instance>& owner) EXCLUDES(mutex_);
  Failure not_found() const;

  const Registration& registration_;
  const descriptors::Bean& bean_;
  const Logger log_;
  std::shared_ptr<resources::StateCache> cache_;

  Mutex mutex_;
  WeakList<Instance> built_here_ GUARDED_BY(mutex_);
};

}  // namespace reeve::containers
