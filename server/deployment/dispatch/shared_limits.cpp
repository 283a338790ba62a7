#include "server/deployment/dispatch/shared_limits.hpp"

#include <algorithm>

#include "server/deployment/configuration/settings.hpp"

namespace reeve::deployment {
void SharedLimits::configure(const descriptors::Domain& domain) {
  const descriptors::Resolution resolution{domain};
  const Lock lock{mutex_};
  std::vector<scheduler::WorkManagerSettings> linked;
  for (const auto& work_manager : resolution.work_managers())
    linked.push_back(linker_.link(work_manager, Existing::change));
  domain_settings_ = std::move(linked);

  auto earlier = std::exchange(pools_, {});
  for (const descriptors::ThreadPool& wanted : domain.thread_pools) {
    auto& pool = pools_[wanted.name] = earlier[wanted.name];
    if (pool) {
      pool->configure(settings_of(wanted), factory_for(wanted.thread_factory));
    } else {
      pool = std::make_shared<threads::NamedPool>(workers_, wanted.name, settings_of(wanted),
                                                  factory_for(wanted.thread_factory), log_);
    }
  }
  std::erase_if(factories_, [](const auto& entry) { return entry.second.use_count() == 1; });
}

/// Pools that name one factory share its numbering, and its warnings come once.
std::shared_ptr<ThreadFactory> SharedLimits::factory_for(const descriptors::ThreadFactory& wanted) {
  const auto found = std::ranges::find(factories_, wanted, &Factories::value_type::first);
  if (found != factories_.end()) return found->second;
  return factories_.emplace_back(wanted, std::make_shared<ThreadFactory>(settings_of(wanted), log_)).second;
}

void SharedLimits::apply(const descriptors::Resolution& resolution) {
  const Lock lock{mutex_};
  for (const auto& work_manager : resolution.work_managers()) {
    if (work_manager.id.scope != descriptors::Scope::domain) linker_.link(work_manager, Existing::change);
  }
  linker_.forget_unused();
}

scheduler::WorkManagerSettings SharedLimits::settings_for(const descriptors::ResolvedWorkManager& work_manager) {
  const Lock lock{mutex_};
  return linker_.link(work_manager, Existing::keep);
}

std::shared_ptr<threads::NamedPool> SharedLimits::find_pool(const std::string& name) const {
  const Lock lock{mutex_};
  const auto found = pools_.find(name);
  return found != pools_.end() ? found->second : nullptr;
}

std::vector<std::shared_ptr<threads::NamedPool>> SharedLimits::pools() const {
  const Lock lock{mutex_};
  std::vector<std::shared_ptr<threads::NamedPool>> all;
  all.reserve(pools_.size());
  for (const auto& [name, pool] : pools_) all.push_back(pool);
  return all;
}

}  // namespace reeve::deployment
