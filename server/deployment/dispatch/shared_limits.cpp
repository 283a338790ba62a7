#include "server/deployment/dispatch/shared_limits.hpp"

#include <algorithm>
#include <limits>

#include "descriptors/text.hpp"
#include "server/deployment/configuration/settings.hpp"

namespace reeve::deployment {
namespace {

scheduler::ConstraintKind constraint_kind(descriptors::Kind kind) {
  if (kind == descriptors::Kind::min_threads) return scheduler::ConstraintKind::min_threads;
  return kind == descriptors::Kind::capacity ? scheduler::ConstraintKind::capacity
                                             : scheduler::ConstraintKind::max_threads;
}

scheduler::KeySource key_source_of(const descriptors::ShareBy& share_by) {
  using Kind = scheduler::KeySource::Kind;
  switch (share_by.key) {
    case descriptors::ShareBy::Key::user: return {Kind::user};
    case descriptors::ShareBy::Key::tenant: return {Kind::tenant};
    case descriptors::ShareBy::Key::client_address: return {Kind::client_address};
    case descriptors::ShareBy::Key::header: break;
  }
  return {Kind::header, descriptors::lower_case(share_by.header)};
}

}  // namespace

void SharedLimits::configure(const descriptors::Domain& domain) {
  const descriptors::Resolution resolution{domain};
  const Lock lock{mutex_};
  std::vector<scheduler::WorkManagerSettings> linked;
  for (const auto& work_manager : resolution.work_managers()) linked.push_back(link(work_manager, Existing::change));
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
    if (work_manager.id.scope != descriptors::Scope::domain) link(work_manager, Existing::change);
  }
  const auto is_unused = [](const auto& entry) { return entry.second.expired(); };
  std::erase_if(classes_, is_unused);
  std::erase_if(constraints_, is_unused);
}

scheduler::WorkManagerSettings SharedLimits::settings_for(const descriptors::ResolvedWorkManager& work_manager) {
  const Lock lock{mutex_};
  return link(work_manager, Existing::keep);
}

scheduler::WorkManagerSettings SharedLimits::link(const descriptors::ResolvedWorkManager& work_manager,
                                                  Existing existing) {
  scheduler::WorkManagerSettings settings{.longest_wait = work_manager.options.max_queue_wait};
  if (work_manager.request_class) settings.request_class = link(*work_manager.request_class, existing);
  if (work_manager.min_threads) settings.min_threads = link(*work_manager.min_threads, existing);
  if (work_manager.max_threads) settings.max_threads = link(*work_manager.max_threads, existing);
  if (work_manager.capacity) settings.capacity = link(*work_manager.capacity, existing);
  if (const auto& share_by = work_manager.options.share_by) {
    settings.share_by =
        scheduler::ShareBy{.source = key_source_of(*share_by),
                           .max_threads_each = static_cast<std::size_t>(share_by->max_threads_each.value_or(0)),
                           .capacity_each = static_cast<std::size_t>(share_by->capacity_each.value_or(0)),
                           .work_manager_id = work_manager.id.key()};
  }
  return settings;
}

scheduler::RequestClassRef SharedLimits::link(const descriptors::ResolvedRequestClass& request_class,
                                              Existing existing) {
  scheduler::RequestClassRef object = classes_[request_class.id].lock();
  if (object && existing == Existing::keep) return object;

  scheduler::ClassSettings settings = scheduler::FairShare{request_class.fair_share};
  if (request_class.goal) settings = scheduler::ResponseTime{*request_class.goal};
  if (request_class.id.kind == descriptors::Kind::context) {
    auto& cases = settings.emplace<scheduler::ContextClass>().cases;
    for (const descriptors::ResolvedCase& each : request_class.cases) {
      cases.push_back({each.user, each.group, link(descriptors::ResolvedRequestClass{each.request_class}, existing)});
    }
  }
  if (object) {
    pool_.change(object, std::move(settings));
  } else {
    object = pool_.make_class(request_class.id.name, request_class.id.application, std::move(settings));
    classes_[request_class.id] = object;
  }
  return object;
}

scheduler::ConstraintRef SharedLimits::link(const descriptors::ResolvedConstraint& constraint, Existing existing) {
  const scheduler::ConstraintSettings settings{
      constraint.count, static_cast<std::size_t>(constraint.queue_size.value_or(std::numeric_limits<int>::max()))};

  const descriptors::Identity& id = constraint.id;
  scheduler::ConstraintRef object = constraints_[id].lock();
  if (!object) {
    object = pool_.make_constraint(constraint_kind(id.kind), id.name, id.application, settings);
    constraints_[id] = object;
  } else if (existing == Existing::change) {
    pool_.change(object, settings);
  }
  return object;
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
