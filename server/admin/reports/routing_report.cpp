#include "descriptors/explain.hpp"
#include "server/admin/reports/reports.hpp"

namespace reeve::admin {
namespace {

json::object part_json(const descriptors::Identity& id, const std::string& summary) {
  return {{"id", id.key()},
          {"kind", element_name(id.kind)},
          {"name", id.name},
          {"scope", to_string(id.scope)},
          {"summary", summary}};
}

json::object destination_of(const descriptors::Dispatch& dispatch) {
  if (const descriptors::ThreadPool* pool = dispatch.pool) {
    return {{"id", "thread-pool " + pool->name}, {"kind", "thread-pool"},  {"name", pool->name}, {"scope", "domain"},
            {"summary", describe(*pool)},        {"limits", json::array{}}};
  }
  const descriptors::ResolvedWorkManager& manager = *dispatch.work_manager;
  json::array limits;
  if (manager.request_class) limits.push_back(part_json(manager.request_class->id, describe(*manager.request_class)));
  for (const auto* constraint : {&manager.min_threads, &manager.max_threads, &manager.capacity}) {
    if (*constraint) limits.push_back(part_json((*constraint)->id, describe(**constraint)));
  }
  json::object object = part_json(manager.id, describe(manager));
  object["limits"] = std::move(limits);
  return object;
}

}  // namespace

json::array routing_report(domain::RunningDomain& domain) {
  const deployment::ConfigurationRef configuration = domain.life_cycle().configuration();
  json::array all;
  for (const deployment::Deployed& application : domain.life_cycle().table().all()) {
    if (!application.descriptor) continue;
    descriptors::Diagnostics reported_at_deployment;
    const descriptors::Resolution resolution{*application.descriptor, &configuration->domain, reported_at_deployment};
    for (const descriptors::Component& component : resolution.components()) {
      const descriptors::Dispatch dispatch = resolution.dispatch(component.module, component.kind, component.name);
      all.push_back({{"application", application.manifest.name},
                     {"module", component.module},
                     {"name", component.name},
                     {"kind", component.kind == descriptors::ComponentKind::bean ? "bean" : "servlet"},
                     {"dispatch_policy", component.dispatch_policy.value_or(descriptors::Name{}).value},
                     {"policy_missing", dispatch.missing},
                     {"runs_under", destination_of(dispatch)}});
    }
  }
  return all;
}

}  // namespace reeve::admin
