#include "descriptors/resolution.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "descriptors/linked_scope.hpp"
#include "descriptors/reference_check.hpp"

namespace reeve::descriptors {
namespace {

constexpr std::string_view default_policy = "default";
constexpr std::string_view whole_module = "*";

// Joins the two with a NUL, which no name can contain.
std::string key_in_module(std::string_view module, std::string_view name) {
  return std::string{name}.append(1, '\0').append(module);
}

void list_components(const Module& module, std::vector<Component>& components) {
  if (module.dispatch_policy || (module.web && module.servlets.empty() && module.beans.empty())) {
    components.push_back({module.name, std::string{whole_module}, ComponentKind::servlet, module.dispatch_policy});
  }
  for (const Servlet& servlet : module.servlets) {
    components.push_back({module.name, servlet.name, ComponentKind::servlet,
                          servlet.dispatch_policy ? servlet.dispatch_policy : module.dispatch_policy,
                          servlet.is_route});
  }
  for (const Bean& bean : module.beans) {
    components.push_back({module.name, bean.name, ComponentKind::bean, bean.dispatch_policy});
  }
}

}  // namespace

std::string_view to_string(Scope scope) {
  switch (scope) {
    case Scope::module: return "module";
    case Scope::application: return "application";
    case Scope::domain: return "domain";
    case Scope::built_in: break;
  }
  return "default";
}

std::string_view Component::kind_name() const {
  if (kind == ComponentKind::bean) return "bean";
  return is_route ? "route" : "servlet";
}

void add_registered_servlet(Module& module, const Servlet& servlet) {
  if (!servlet.is_route && !(servlet.dispatch_policy && is_from_code(*servlet.dispatch_policy))) return;
  const auto declared = std::ranges::find(module.servlets, servlet.name, &Servlet::name);
  (declared != module.servlets.end() ? *declared : module.servlets.emplace_back()) = servlet;
}

std::string Identity::key() const {
  // Names may hold any separator, so the lengths keep them apart.
  return fmt::format("{}:{}:{}:{}:{}:{}:{}", to_string(scope), application.size(), application, module.size(), module,
                     element_name(kind), name);
}

Resolution::Resolution(const Application& application, const Domain* domain, Diagnostics& diagnostics)
    : application_(application.name) {
  Diagnostics already_reported;
  const Scheduling none;
  const LinkedScope domain_scope{
      {.scope = Scope::domain}, domain != nullptr ? domain->scheduling : none, nullptr, domain, already_reported};
  const LinkedScope application_scope{
      {Scope::application, application_}, application.scheduling, &domain_scope, domain, diagnostics};
  const auto add = [&](const LinkedScope& scope) {
    work_managers_.insert(work_managers_.end(), scope.work_managers().begin(), scope.work_managers().end());
  };
  for (const Module& module : application.modules) {
    add({{Scope::module, application_, module.name}, module.scheduling, &application_scope, domain, diagnostics});
    list_components(module, components_);
  }
  add(application_scope);
  add(domain_scope);
  work_managers_.push_back({.id = {.name = std::string{default_policy}}});
  if (domain != nullptr) thread_pools_ = domain->thread_pools;
  index();
  check_references(application, domain, *this, diagnostics);
}

Resolution::Resolution(const Domain& domain) {
  Diagnostics already_reported;
  *this = Resolution{Application{}, &domain, already_reported};
}

void Resolution::index() {
  for (std::size_t i = 0; i + 1 < work_managers_.size(); ++i) {
    const Identity& id = work_managers_[i].id;
    work_manager_index_.emplace(id.scope == Scope::module ? key_in_module(id.module, id.name) : id.name, i);
  }
  for (std::size_t i = 0; i < thread_pools_.size(); ++i) pool_index_.emplace(thread_pools_[i].name, i);
  for (std::size_t i = 0; i < components_.size(); ++i) {
    component_index_.emplace(key_in_module(components_[i].module, components_[i].name), i);
  }
}

bool Resolution::search(std::string_view module, std::string_view name, Dispatch& result) const {
  for (const std::string& key : {key_in_module(module, name), std::string{name}}) {
    for (auto [entry, end] = work_manager_index_.equal_range(key); entry != end; ++entry) {
      const ResolvedWorkManager& manager = work_managers_[entry->second];
      if (result.work_manager != nullptr) {
        result.hidden.push_back({manager.id.scope, manager.location, false});
      } else {
        result.work_manager = &manager;
        result.found_in = manager.id.scope;
      }
    }
  }
  if (const auto entry = pool_index_.lower_bound(name); entry != pool_index_.end() && entry->first == name) {
    const ThreadPool& pool = thread_pools_[entry->second];
    if (result.work_manager != nullptr) {
      result.hidden.push_back({Scope::domain, pool.location, true});
    } else {
      result.pool = &pool;
      result.found_in = Scope::domain;
    }
  }
  return result.work_manager != nullptr || result.pool != nullptr;
}

Dispatch Resolution::find(std::string_view module, std::string_view name) const {
  Dispatch result;
  if (!name.empty() && name != default_policy) {
    if (search(module, name, result)) return result;
    result.missing = true;
  }
  if (!search(module, default_policy, result)) result.work_manager = &work_managers_.back();
  return result;
}

std::optional<Name> Resolution::dispatch_policy(std::string_view module, ComponentKind kind,
                                                std::string_view component) const {
  for (const std::string_view name : {component, whole_module}) {
    for (auto [entry, end] = component_index_.equal_range(key_in_module(module, name)); entry != end; ++entry) {
      const Component& declared = components_[entry->second];
      if (declared.kind == kind) return declared.dispatch_policy;
    }
  }
  return std::nullopt;
}

Dispatch Resolution::dispatch(std::string_view module, ComponentKind kind, std::string_view component) const {
  const auto policy = dispatch_policy(module, kind, component);
  return find(module, policy ? policy->value : std::string_view{});
}

}  // namespace reeve::descriptors
