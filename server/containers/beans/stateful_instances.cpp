#include "server/containers/beans/stateful_instances.hpp"

#include <optional>
#include <utility>

#include "server/containers/beans/instance_pool.hpp"
#include "server/containers/boundary/module_transport.hpp"
#include "server/containers/state_caches.hpp"

namespace reeve::containers {

/// A call holds the cache's lease, so calls never overlap. A version that is stopping passivates its objects without a
/// lease, and the mutex keeps that from overlapping a call.
class StatefulInstances::Instance : public std::enable_shared_from_this<Instance> {
 public:
  explicit Instance(std::optional<std::string> saved = std::nullopt) : saved_(std::move(saved)) {}

  std::string use(StatefulInstances& version, const std::function<std::string(const ModuleObject&)>& work)
      EXCLUDES(mutex_) {
    const Lock lock{mutex_};
    if (version_ != &version) {
      passivate();
      if (is_lost_)
        throw Failure{REEVE_NOT_FOUND, "the instance has lost its state, in a crash or a failed passivation"};
      ObjectRef object = version.build(shared_from_this());
      if (saved_) object->call(REEVE_ACTIVATE, *saved_);
      saved_.reset();
      object_ = std::move(object);
      version_ = &version;
    }
    return work(*object_);
  }

  std::string save() EXCLUDES(mutex_) {
    const Lock lock{mutex_};
    passivate();
    if (!saved_) throw Failure{REEVE_FAILED, "its state was lost when its application stopped"};
    return *saved_;
  }

  void detach_from(const StatefulInstances& version) EXCLUDES(mutex_) {
    const Lock lock{mutex_};
    if (version_ != &version) return;
    try {
      passivate();
    } catch (const std::exception& failure) {
      version.log_.error("an instance of '{}' loses its state: passivate() threw: {}", version.bean_.name,
                         failure.what());
      is_lost_ = true;
      object_.reset();
      version_ = nullptr;
    }
  }

 private:
  void passivate() REQUIRES(mutex_) {
    if (version_ == nullptr) return;
    const CallScope scope{{.naming = &version_->bean_.naming}};
    try {
      saved_ = wire::Reader{object_->call(REEVE_PASSIVATE)}.next<std::string>();
    } catch (const ProcessFailure&) {
      is_lost_ = true;  // the next process may ask for it before the crashed version has left
    }
    object_.reset();
    version_ = nullptr;
  }

  Mutex mutex_;
  const StatefulInstances* version_ GUARDED_BY(mutex_) = nullptr;  ///< the version that built object_, if any
  ObjectRef object_ GUARDED_BY(mutex_);
  std::optional<std::string> saved_ GUARDED_BY(mutex_);
  bool is_lost_ GUARDED_BY(mutex_) = false;
};

class StatefulInstances::Entry final : public resources::LiveState {
 public:
  explicit Entry(std::shared_ptr<Instance> given) : instance(std::move(given)) {}

  std::string save() override { return instance->save(); }

  const std::shared_ptr<Instance> instance;
};

StatefulInstances::StatefulInstances(const Module& module, const Registration& registration,
                                     const descriptors::Bean& bean)
    : registration_(registration), bean_(bean), log_(module.context().log) {
  const ApplicationContext& context = module.context();
  cache_ = context.services.state_caches.open(
      context.application, fmt::format("bean {}/{}", module.name(), bean.name),
      {.cache_size = static_cast<std::size_t>(bean.cache.max_beans_in_cache),
       .passivate_after = or_for_ever(bean.cache.idle_timeout),
       .expire_after = or_for_ever(bean.cache.session_timeout),
       .restore = [](std::string_view saved) {
         return std::make_unique<Entry>(std::make_shared<Instance>(std::string{saved}));
       }});
}

ObjectRef StatefulInstances::build(const std::shared_ptr<Instance>& owner) {
  ObjectRef object = registration_.create(bean_.name, {}, CallContext::current().with_naming(&bean_.naming));
  const Lock lock{mutex_};
  built_here_.add(owner);
  return object;
}

std::string StatefulInstances::create() {
  const auto instance = std::make_shared<Instance>();
  instance->use(*this, [](const ModuleObject& /*built*/) { return std::string{}; });
  try {
    return cache_->create(std::make_unique<Entry>(instance)).id();
  } catch (const resources::StateRefused& refusal) {
    throw Failure{REEVE_REJECTED, refusal.what()};
  }
}

std::string StatefulInstances::use(const std::string& id, const std::function<std::string(const ModuleObject&)>& work) {
  try {
    const auto lease = cache_->lease(id, Clock::now() + bean_access_timeout);
    if (!lease) throw not_found();
    return static_cast<Entry&>(lease->value()).instance->use(*this, work);
  } catch (const resources::StateRefused& refusal) {
    throw Failure{REEVE_REJECTED, refusal.what()};
  } catch (const resources::StateBusy&) {
    throw Failure{REEVE_REJECTED, fmt::format("the instance of bean '{}' has been in another call for {} s", bean_.name,
                                              bean_access_timeout.count())};
  }
}

void StatefulInstances::remove(const std::string& id) {
  if (!cache_->remove(id, Clock::now() + bean_access_timeout)) throw not_found();
}

Failure StatefulInstances::not_found() const {
  return {REEVE_NOT_FOUND, fmt::format("bean '{}' has no such instance: it was removed or has expired", bean_.name)};
}

void StatefulInstances::passivate_all() {
  std::vector<std::shared_ptr<Instance>> instances;
  {
    const Lock lock{mutex_};
    instances = built_here_.living();
  }
  for (const auto& instance : instances) instance->detach_from(*this);
}

}  // namespace reeve::containers
