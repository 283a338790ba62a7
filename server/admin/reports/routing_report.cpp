#include "server/admin/reports/routing_report.hpp"

#include <utility>

#include <fmt/format.h>

#include "descriptors/explain.hpp"
#include "server/admin/api/replies.hpp"

namespace reeve::admin {
namespace {

json::object named_part_json(const descriptors::Identity& id, const std::string& summary) {
  return {{"id", id.key()},
          {"kind", element_name(id.kind)},
          {"name", id.name},
          {"scope", to_string(id.scope)},
          {"summary", summary}};
}

json::object runs_under_json(const descriptors::Dispatch& dispatch) {
  if (const descriptors::ThreadPool* pool = dispatch.pool) {
    return {{"id", "thread-pool " + pool->name}, {"kind", "thread-pool"},  {"name", pool->name}, {"scope", "domain"},
            {"summary", describe(*pool)},        {"limits", json::array{}}};
  }
  const descriptors::ResolvedWorkManager& manager = *dispatch.work_manager;
  json::array limits;
  if (manager.request_class)
    limits.push_back(named_part_json(manager.request_class->id, describe(*manager.request_class)));
  for (const auto* constraint : {&manager.min_threads, &manager.max_threads, &manager.capacity}) {
    if (*constraint) limits.push_back(named_part_json((*constraint)->id, describe(**constraint)));
  }
  json::object object = named_part_json(manager.id, describe(manager));
  object["limits"] = std::move(limits);
  return object;
}

void add_components(json::array& components, const descriptors::Resolution& resolution) {
  for (const descriptors::Component& component : resolution.components()) {
    const descriptors::Dispatch dispatch = resolution.dispatch(component.module, component.kind, component.name);
    components.push_back({{"application", resolution.application()},
                          {"module", component.module},
                          {"name", component.name},
                          {"kind", component.kind_name()},
                          {"dispatch_policy", component.dispatch_policy.value_or(descriptors::Name{}).value},
                          {"policy_missing", dispatch.missing},
                          {"runs_under", runs_under_json(dispatch)}});
  }
}

void add_work_managers(json::array& managers, const descriptors::Resolution& resolution,
                       const deployment::VersionRef& running) {
  const auto add = [&](const descriptors::Dispatch& dispatch) {
    managers.push_back({{"application", resolution.application()}, {"runs_under", runs_under_json(dispatch)}});
  };
  for (const descriptors::ResolvedWorkManager& manager : resolution.work_managers()) {
    if (!manager.id.application.empty()) add({.work_manager = &manager});
  }
  if (!running) return;
  for (const deployment::ExecutorInfo& info : running->executors().list()) {
    if (!info.in_use) continue;
    if (info.pool) add({.pool = &*info.pool});
    if (info.work_manager && info.work_manager->id.application.empty()) add({.work_manager = &*info.work_manager});
  }
}

/// Asks the running modules, since a servlet may be registered in code alone. Their routes are also added to
/// `application`.
void add_urls(json::array& urls, descriptors::Application& application, const containers::WebRouter& router) {
  for (descriptors::Module& module : application.modules) {
    if (!module.web) continue;
    const std::string& root = module.context_root.value;
    const auto entry = router.routes().enter(root);
    if (entry.target == nullptr || entry.target->context().application != application.name) continue;
    const auto add = [&](const std::string& path, const std::string& servlet) {
      urls.push_back({{"application", application.name}, {"path", path}, {"servlet", servlet}});
    };
    if (entry.target->find(root + "/").file != nullptr) add(root + "/", "");
    for (const containers::Servlet& servlet : entry.target->servlets()) {
      descriptors::add_registered_servlet(module, servlet.descriptor);
      if (servlet.registered->is_route()) add(root + servlet.registered->path, servlet.descriptor.name);
      for (const std::string& pattern : servlet.descriptor.url_patterns) {
        add(fmt::format("{}{}{}", root, pattern.starts_with('/') ? "" : "/", pattern), servlet.descriptor.name);
      }
    }
  }
}

}  // namespace

json::object routing_report(const deployment::ApplicationTable& table, const descriptors::Domain& domain,
                            const containers::WebRouter& router) {
  json::array components;
  json::array managers;
  json::array urls;
  for (const deployment::Deployed& application : table.all()) {
    if (!application.descriptor) continue;
    descriptors::Application with_routes = *application.descriptor;
    add_urls(urls, with_routes, router);
    descriptors::Diagnostics reported_at_deployment;
    const descriptors::Resolution resolution{with_routes, &domain, reported_at_deployment};
    add_components(components, resolution);
    add_work_managers(managers, resolution, application.running);
  }
  return {{"components", std::move(components)}, {"work_managers", std::move(managers)}, {"urls", std::move(urls)}};
}

}  // namespace reeve::admin
