#include <boost/json/array.hpp>
#include <boost/json/object.hpp>
#include <boost/json/value.hpp>

#include "descriptors/explain.hpp"
#include "descriptors/explain/work_manager_usage.hpp"
#include "descriptors/text.hpp"

namespace reeve::descriptors {
namespace {

namespace json = boost::json;

json::value json_text(std::string_view text) {
  return text.empty() ? json::value{} : json::value(json::string_view{text.data(), text.size()});
}

template <typename T>
json::value json_number(const std::optional<T>& number) {
  if (!number) return nullptr;
  if constexpr (std::is_arithmetic_v<T>) {
    return *number;
  } else {
    return number->count();
  }
}

json::value json_name(const std::optional<Name>& name) { return name ? json_text(name->value) : json::value{}; }

template <typename Items, typename Convert>
json::array json_list(const Items& items, Convert convert) {
  json::array list;
  for (const auto& item : items) list.emplace_back(convert(item));
  return list;
}

json::array json_texts(const std::vector<std::string>& texts) { return json_list(texts, json_text); }

json::object with_location(json::object object, const Location& location) {
  object["file"] = json_text(location.file());
  object["line"] = location.line() > 0 ? json::value(location.line()) : json::value{};
  if (location.from_plan()) object["from_plan"] = true;
  return object;
}

json::object class_json(const ResolvedClass& item) {
  json::object object{{"kind", nullptr}, {"name", item.id.name}, {"value", nullptr}};
  if (!item.defined) return object;
  const std::string_view element = element_name(item.id.kind);
  object["kind"] = json_text(element.substr(0, element.rfind("-request-class")));
  object["value"] = item.id.kind == Kind::fair_share ? json::value(item.fair_share) : json_number(item.goal);
  object["scope"] = json_text(to_string(item.id.scope));
  return with_location(std::move(object), item.location);
}

json::value request_class_json(const ResolvedWorkManager& manager, const WorkManagerUsage& usage) {
  if (!manager.request_class) return nullptr;
  const ResolvedRequestClass& request_class = *manager.request_class;
  json::object object = class_json(request_class);
  if (request_class.id.kind == Kind::context) {
    object["cases"] = json_list(request_class.cases, [](const ResolvedCase& item) {
      return json::object{{"user", json_text(item.user)},
                          {"group", json_text(item.group)},
                          {"request_class", class_json(item.request_class)}};
    });
  }
  object["shared_with"] = json_texts(usage.shared_with(request_class.id, manager));
  return object;
}

json::value constraint_json(const std::optional<ResolvedConstraint>& constraint, const ResolvedWorkManager& manager,
                            const WorkManagerUsage& usage) {
  if (!constraint) return nullptr;
  json::object object{{"name", constraint->id.name}, {"count", json_number(constraint->count)}};
  if (constraint->id.kind == Kind::max_threads) {
    object["pool"] = json_text(constraint->pool);
    object["queue_size"] = json_number(constraint->queue_size);
  }
  if (!constraint->defined) return object;
  object["scope"] = json_text(to_string(constraint->id.scope));
  object["shared_with"] = json_texts(usage.shared_with(constraint->id, manager));
  return with_location(std::move(object), constraint->location);
}

json::object work_manager_json(const ResolvedWorkManager& manager, const WorkManagerUsage& usage) {
  json::object object =
      with_location({{"name", manager.id.name}, {"scope", json_text(to_string(manager.id.scope))}}, manager.location);
  object["application"] = json_text(manager.id.application);
  object["module"] = json_text(manager.id.module);
  object["targets"] = json_texts(manager.targets);
  object["request_class"] = request_class_json(manager, usage);
  object["min_threads"] = constraint_json(manager.min_threads, manager, usage);
  object["max_threads"] = constraint_json(manager.max_threads, manager, usage);
  object["capacity"] = constraint_json(manager.capacity, manager, usage);
  object["ignore_stuck_threads"] = manager.options.ignore_stuck_threads;
  object["max_queue_wait_millis"] = json_number(manager.options.max_queue_wait);
  object["share_by"] = nullptr;
  if (const auto& share_by = manager.options.share_by) {
    object["share_by"] = with_location({{"key", share_by->key_text()},
                                        {"max_threads_each", json_number(share_by->max_threads_each)},
                                        {"capacity_each", json_number(share_by->capacity_each)}},
                                       share_by->location);
  }
  object["shutdown_trigger"] = nullptr;
  if (const auto& trigger = manager.options.shutdown_trigger) {
    object["shutdown_trigger"] = json::object{{"max_stuck_thread_time", json_number(trigger->max_stuck_thread_time)},
                                              {"stuck_thread_count", trigger->stuck_thread_count},
                                              {"resume_when_unstuck", trigger->resume_when_unstuck}};
  }
  return object;
}

json::object component_json(const Component& component, const Resolution& application) {
  const Dispatch dispatch = application.dispatch(component.module, component.kind, component.name);
  json::object object{{"name", component.name},
                      {"dispatch_policy", json_name(component.dispatch_policy)},
                      {"work_manager", dispatch.name()},
                      {"found_in", json_text(to_string(dispatch.found_in))},
                      {"thread_pool", dispatch.pool != nullptr},
                      {"kind", json_text(component.kind_name())},
                      {"application", application.application()},
                      {"module", component.module}};
  if (component.dispatch_policy && is_from_code(*component.dispatch_policy)) object["from_code"] = true;
  object["hides"] = json_list(dispatch.hidden, [](const HiddenDefinition& hidden) {
    return with_location({{"scope", json_text(to_string(hidden.scope))}, {"thread_pool", hidden.pool}},
                         hidden.location);
  });
  return with_location(std::move(object), component.dispatch_policy ? component.dispatch_policy->location : Location{});
}

json::object pool_json(const ThreadPool& pool) {
  std::optional<std::chrono::milliseconds> keepalive;
  if (pool.keepalive) keepalive = std::chrono::ceil<std::chrono::milliseconds>(*pool.keepalive);
  return with_location({{"name", pool.name},
                        {"kind", json_text(to_string(pool.kind))},
                        {"blocking", pool.blocking},
                        {"core_threads", pool.core_threads},
                        {"max_threads", pool.max_threads},
                        {"queue_length", json_number(pool.queue_length)},
                        {"keepalive_millis", json_number(keepalive)},
                        {"allow_core_timeout", pool.allow_core_timeout},
                        {"thread_factory", json_text(pool.thread_factory.name)},
                        {"handoff", json_name(pool.handoff)},
                        {"profile", json_text(pool.profile)}},
                       pool.location);
}

json::object data_source_json(const DataSource& source) {
  return with_location({{"name", source.name},
                        {"jndi_names", json_texts(source.jndi_names)},
                        {"initial_capacity", source.initial_capacity},
                        {"max_capacity", source.max_capacity}},
                       source.location);
}

json::object destination_json(const Destination& destination) {
  return with_location({{"name", destination.name},
                        {"kind", destination.kind == DestinationKind::queue ? "queue" : "topic"},
                        {"distributed", destination.distributed},
                        {"jndi_names", json_texts(destination.jndi_names)},
                        {"redelivery_delay_millis", json_number(destination.redelivery_delay)},
                        {"max_redelivery_delay_millis", json_number(destination.max_redelivery_delay)},
                        {"time_to_deliver_millis", json_number(destination.time_to_deliver)},
                        {"time_to_live_millis", json_number(destination.time_to_live)},
                        {"redelivery_limit", json_number(destination.redelivery_limit)},
                        {"error_destination", json_name(destination.error_destination)}},
                       destination.location);
}

json::object cluster_json(const Cluster& cluster) {
  return with_location({{"name", cluster.name},
                        {"nats_urls", json_texts(cluster.urls)},
                        {"tls", cluster.tls},
                        {"replicas", cluster.replicas},
                        {"acknowledgement_wait_millis", cluster.acknowledgement_wait.count()},
                        {"member_timeout_millis", cluster.member_timeout.count()}},
                       cluster.location);
}

json::object deployment_json(const AppDeployment& deployment) {
  return with_location({{"name", deployment.name},
                        {"source_path", deployment.source_path.string()},
                        {"targets", json_texts(deployment.targets)}},
                       deployment.location);
}

}  // namespace

json::array diagnostics_json(const Diagnostics& diagnostics) {
  return json_list(diagnostics.sorted(), [](const Diagnostic& diagnostic) {
    json::object object;
    object["severity"] = json_text(to_string(diagnostic.severity));
    object = with_location(std::move(object), diagnostic.location);
    object["column"] = diagnostic.location.line() > 0 ? json::value(diagnostic.location.column()) : json::value{};
    // The suggestion is part of the message, for programs that show only that field.
    object["message"] =
        diagnostic.suggestion.empty() ? diagnostic.message : diagnostic.message + " (" + diagnostic.suggestion + ")";
    return object;
  });
}

json::object explain_json(const Domain* domain, std::span<const Resolution> applications,
                          const Diagnostics& diagnostics) {
  const WorkManagerUsage usage{domain, applications};
  json::array components;
  for (const Resolution& application : applications) {
    for (const Component& component : application.components())
      components.emplace_back(component_json(component, application));
  }
  const Domain none;
  const Domain& shown = domain != nullptr ? *domain : none;
  json::object report;
  report["work_managers"] = json_list(
      usage.work_managers(), [&](const ResolvedWorkManager* manager) { return work_manager_json(*manager, usage); });
  report["components"] = std::move(components);
  report["thread_pools"] = json_list(shown.thread_pools, pool_json);
  report["data_sources"] = json_list(shown.data_sources, data_source_json);
  report["destinations"] = json_list(shown.destinations, destination_json);
  report["clusters"] = json_list(shown.clusters, cluster_json);
  report["app_deployments"] = json_list(shown.app_deployments, deployment_json);
  Diagnostics with_risks = diagnostics;
  for (const ThreadPool& pool : shown.thread_pools) {
    if (pool.kind != PoolKind::unbounded) continue;
    with_risks.warning(pool.location, "the thread pool " + quote(pool.name) + ": " + std::string{unbounded_pool_risk});
  }
  report["diagnostics"] = diagnostics_json(with_risks);
  return report;
}

}  // namespace reeve::descriptors
