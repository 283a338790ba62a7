#include "server/containers/beans/instance_pool.hpp"

#include <algorithm>
#include <utility>

#include "server/containers/boundary/library.hpp"
#include "server/threads/reported_wait.hpp"
#include "server/tracing/span.hpp"

namespace reeve::containers {

InstancePool::InstancePool(const Registration& registration, const descriptors::Bean& bean)
    : registration_(registration), bean_(bean), limit_(std::max(bean.max_beans_in_free_pool, 1)) {}

ObjectRef InstancePool::create() const {
  return registration_.create(bean_.name, bean_.messages.activation_config, {.naming = &bean_.naming});
}

void InstancePool::fill() {
  std::vector<ObjectRef> made(std::clamp<std::size_t>(bean_.initial_beans_in_free_pool, 1, limit_));
  std::ranges::generate(made, [this] { return create(); });
  const Lock lock{mutex_};
  for (ObjectRef& instance : made) {
    if (free_.size() + in_use_ < limit_) free_.push_back(std::move(instance));
  }
}

std::string InstancePool::use(const std::function<std::string(const ModuleObject&)>& work) {
  ObjectRef instance = take();
  try {
    if (!instance) instance = create();
    std::string result = work(*instance);
    give_back(std::move(instance));
    return result;
  } catch (...) {
    give_back(std::move(instance));
    throw;
  }
}

/// Returns null if no instance is free and the caller may create one.
ObjectRef InstancePool::take() {
  const Lock lock{mutex_};
  if (in_use_ >= limit_) wait_for_instance();
  ++in_use_;
  if (free_.empty()) return nullptr;
  ObjectRef instance = std::move(free_.back());
  free_.pop_back();
  return instance;
}

void InstancePool::wait_for_instance() {
  const TimePoint since = Clock::now();
  const threads::ReportedWait wait{threads::WaitKind::bean_instance, bean_.name};
  while (in_use_ >= limit_ && returned_.wait(mutex_, since + bean_access_timeout)) {
  }
  tracing::record_queue_wait(CallContext::current().trace, {registration_.library->context().application, bean_.name,
                                                            Clock::now() - since, "max-beans-in-free-pool"});
  if (in_use_ < limit_) return;
  throw Failure{REEVE_REJECTED, fmt::format("all {} instances of bean '{}' have been busy for {} s", limit_, bean_.name,
                                            bean_access_timeout.count())};
}

void InstancePool::give_back(ObjectRef instance) {
  const Lock lock{mutex_};
  if (instance) free_.push_back(std::move(instance));
  --in_use_;
  returned_.notify_one();
}

void InstancePool::clear() {
  std::vector<ObjectRef> destroyed_after_the_lock;
  const Lock lock{mutex_};
  destroyed_after_the_lock.swap(free_);
}

}  // namespace reeve::containers
