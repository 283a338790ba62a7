#include "descriptors/explain/work_manager_usage.hpp"

#include <fmt/format.h>

namespace reeve::descriptors {
namespace {

constexpr std::size_t most_names_listed = 10;

// A lone module has its application's name, which need not be said twice.
std::string module_path(const std::string& application, const std::string& module) {
  return module == application ? module : application + "/" + module;
}

}  // namespace

std::string describe_scope(const Identity& id) {
  switch (id.scope) {
    case Scope::module: return "module " + module_path(id.application, id.module);
    case Scope::application: return "application " + id.application;
    case Scope::domain: return "domain";
    case Scope::built_in: break;
  }
  return "built in";
}

WorkManagerUsage::WorkManagerUsage(const Domain* domain, std::span<const Resolution> applications) {
  for (const Resolution& application : applications) {
    for (const ResolvedWorkManager& manager : application.work_managers()) {
      if (manager.id.scope < Scope::domain) add(manager);
    }
    for (const Component& component : application.components()) {
      const Dispatch dispatch = application.dispatch(component.module, component.kind, component.name);
      if (dispatch.work_manager == nullptr) continue;
      components_[dispatch.work_manager->id].push_back(module_path(application.application(), component.module) + "/" +
                                                       component.name);
    }
  }
  if (domain == nullptr) return;
  for (const ResolvedWorkManager& manager : domain_.emplace(*domain).work_managers()) {
    if (manager.id.scope == Scope::domain) add(manager);
  }
}

void WorkManagerUsage::add(const ResolvedWorkManager& manager) {
  work_managers_.push_back(&manager);
  const auto use = [&](const Identity& part) {
    auto& users = users_[part];
    if (users.empty() || users.back() != &manager) users.push_back(&manager);
  };
  if (manager.request_class) {
    use(manager.request_class->id);
    for (const ResolvedCase& item : manager.request_class->cases) use(item.request_class.id);
  }
  for (const auto* constraint : {&manager.min_threads, &manager.max_threads, &manager.capacity}) {
    if (*constraint) use((*constraint)->id);
  }
}

std::vector<std::string> WorkManagerUsage::shared_with(const Identity& part, const ResolvedWorkManager& user) const {
  std::vector<std::string> names;
  const auto users = users_.find(part);
  if (users == users_.end()) return names;
  for (const ResolvedWorkManager* other : users->second) {
    if (other->id == user.id) continue;
    if (names.size() == most_names_listed) {
      names.push_back(fmt::format("{} more", users->second.size() - 1 - most_names_listed));
      break;
    }
    names.push_back(fmt::format("{} ({})", other->id.name, describe_scope(other->id)));
  }
  return names;
}

std::vector<std::string> WorkManagerUsage::components_on(const Identity& work_manager) const {
  const auto found = components_.find(work_manager);
  return found == components_.end() ? std::vector<std::string>{} : found->second;
}

}  // namespace reeve::descriptors
