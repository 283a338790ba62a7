#include "server/admin/api/routes.hpp"

#include <functional>
#include <memory>

#include "server/admin/api/application_calls.hpp"
#include "server/admin/api/queue_calls.hpp"
#include "server/admin/api/rehearsal_calls.hpp"
#include "server/admin/port/admin_port.hpp"
#include "server/admin/reports/cluster_report.hpp"
#include "server/admin/reports/routing_report.hpp"
#include "server/admin/reports/status_fields.hpp"
#include "server/admin/reports/threads_report.hpp"
#include "server/admin/reports/timers_report.hpp"
#include "server/admin/why/why.hpp"
#include "server/containers/beans/bean_lookup.hpp"

namespace reeve::admin {
namespace {

json::object report_status(domain::RunningDomain& domain, const ApiCall& call) {
  json::object report = status_json(collect_status(domain));
  report["server"].as_object()["admin_port"] = or_null(call.port.configured_port());
  report["cluster"] = cluster_report(domain.runtime().cluster.get());
  return report;
}

json::object answer_why(domain::RunningDomain& domain, const ApiCall& call) {
  return {{"answers", array_of(why(collect_situation(domain), call.fields().text("target")), answer_json)}};
}

json::object list_threads(const threads::Workers& workers, const ApiCall& call) {
  const RequestFields fields = call.fields();
  ThreadQuery query{.only_stuck = fields.flag("stuck"), .all_stacks = fields.flag("stacks")};
  if (fields.has("stacks_of")) query.stacks_of = fields.integers("stacks_of");
  return {{"threads", threads_report(workers, query)}};
}

json::object list_timers(const deployment::ApplicationTable& table, const ApiCall& /*call*/) {
  return timers_report(table);
}

json::object list_routing(const deployment::LifeCycle& life_cycle, const containers::WebRouter& router,
                          const ApiCall& /*call*/) {
  return routing_report(life_cycle.table(), life_cycle.configuration()->domain, router);
}

json::object show_config(const deployment::LifeCycle& life_cycle, const ApiCall& /*call*/) {
  return to_json(descriptors::config_show(life_cycle.configuration()->text));
}

json::object reload(deployment::Reloader& reloader, const ApiCall& call) {
  return to_json(reloader.reload(call.fields().flag("dry_run"), call.diagnostics));
}

json::object edit_config(deployment::Reloader& reloader, const ApiCall& call) {
  return to_json(reloader.edit(config_edit_from(call.request), call.fields().flag("dry_run"), call.diagnostics));
}

json::object reload_users(deployment::Reloader& reloader, const ApiCall& /*call*/) {
  reloader.reload_users();
  return {};
}

json::object shut_down(domain::RunningDomain& domain, const ApiCall& call) {
  domain.request_shutdown(call.fields().flag("force") ? Duration::zero() : call.fields().seconds("timeout"));
  return {{"abandoned", array_of(domain.wait_for_shutdown().abandoned)}};
}

json::object open_or_close_console(const ApiCall& call) {
  if (call.fields().flag("close")) {
    call.port.close_console();
    return {};
  }
  const json::value* port = call.request.if_contains("port");
  return {{"url", call.port.open_console(port != nullptr ? port->to_number<std::uint16_t>() : std::uint16_t{0})},
          {"valid_minutes", ConsoleSessions::ticket_lifetime.count()}};
}

json::object call_bean(const containers::NameTable<containers::SessionBean>& beans, const ApiCall& call) {
  const RequestFields fields = call.fields();
  const auto entry = containers::enter_bean(beans, fields.text("bean"));
  const auto [result, instance] = entry.target->call_from_outside(
      {fields.has("instance") ? fields.text("instance") : "", fields.text("method"), fields.text("argument")},
      after(Clock::now(), fields.seconds("timeout").value_or(std::chrono::seconds{30})));
  return {{"result", result}, {"instance", instance}};
}

/// Makes a route's handler from a function that takes parts of the server before the call.
template <typename Function, typename... Parts>
std::function<json::object(const ApiCall&)> with(Function function, Parts&... parts) {
  return std::bind_front(function, std::ref(parts)...);
}

}  // namespace

std::vector<ApiRoute> make_routes(domain::RunningDomain& domain) {
  domain::Runtime& runtime = domain.runtime();
  deployment::LifeCycle& life_cycle = domain.life_cycle();
  deployment::Reloader& reloader = domain.reloader();
  resources::Broker& broker = runtime.broker;

  using Apps = ApplicationCalls;
  const auto applications = std::make_shared<const Apps>(
      life_cycle, runtime.state_caches, Uploads{runtime.folder},
      json::object{{"address", domain.address()}, {"port", domain.port()}, {"scheme", domain.scheme()}});
  const auto of = [&applications](auto member) { return std::bind_front(member, applications); };
  constexpr std::string_view of_name = "name timeout start_timeout strict expect_version";
  constexpr std::string_view of_stop = "name timeout start_timeout strict expect_version force";
  constexpr std::string_view of_source = "name timeout start_timeout strict path upload plan no_start isolate progress";
  constexpr std::string_view of_new_source =
      "name timeout start_timeout strict path upload plan no_start isolate progress expect_version";

  return {
      ApiRoute{"/status", CallKind::reading, with(report_status, domain)},
      ApiRoute{"/applications", CallKind::reading, of(&Apps::list)},
      ApiRoute{"/queues", CallKind::reading, with(list_queues, broker, life_cycle.table())},
      ApiRoute{"/threads", CallKind::reading, with(list_threads, runtime.workers), "stuck stacks stacks_of"},
      ApiRoute{"/why", CallKind::reading, with(answer_why, domain), "target"},
      ApiRoute{"/config", CallKind::reading, with(show_config, life_cycle)},
      ApiRoute{"/routing", CallKind::reading, with(list_routing, life_cycle, runtime.web_router)},
      ApiRoute{"/timers", CallKind::reading, with(list_timers, life_cycle.table())},

      ApiRoute{"/console", CallKind::configuring, open_or_close_console, "port close", RouteFlag::control_socket_only},
      ApiRoute{"/reload", CallKind::configuring, with(reload, reloader), "dry_run"},
      ApiRoute{"/config/edit", CallKind::configuring, with(edit_config, reloader),
               "action kind name settings application dry_run"},
      ApiRoute{"/users/reload", CallKind::configuring, with(reload_users, reloader)},
      ApiRoute{"/queues/pause", CallKind::configuring, with(pause_queue, broker), "name"},
      ApiRoute{"/queues/resume", CallKind::configuring, with(resume_queue, broker), "name"},
      ApiRoute{"/queues/unsubscribe", CallKind::configuring, with(unsubscribe, broker), "name subscription"},
      // Messages are the applications' data, so monitors may not read them.
      ApiRoute{"/queues/browse", CallKind::configuring, with(browse_queue, broker), "name limit ids",
               RouteFlag::not_logged},
      // These take too long for the threads that answer `status`.
      ApiRoute{"/record", CallKind::configuring, with(record_tasks, domain), "from", RouteFlag::not_logged},
      ApiRoute{"/rehearse", CallKind::configuring, with(rehearse_edit, domain), "kind name settings",
               RouteFlag::not_logged},
      ApiRoute{"/shutdown", CallKind::configuring, with(shut_down, domain), "timeout force"},

      ApiRoute{"/applications/upload", CallKind::running_code, of(&Apps::upload), "upload file data discard",
               RouteFlag::not_logged},
      ApiRoute{"/applications/deploy", CallKind::running_code, of(&Apps::deploy), of_source},
      ApiRoute{"/applications/redeploy", CallKind::running_code, of(&Apps::redeploy), of_new_source},
      ApiRoute{"/applications/rollback", CallKind::running_code, of(&Apps::roll_back), of_name},
      ApiRoute{"/applications/undeploy", CallKind::running_code, of(&Apps::undeploy), of_name},
      ApiRoute{"/applications/start", CallKind::running_code, of(&Apps::start), of_name},
      ApiRoute{"/applications/stop", CallKind::running_code, of(&Apps::stop), of_stop},
      ApiRoute{"/beans/call", CallKind::running_code, with(call_bean, runtime.beans),
               "bean method argument instance timeout"},
      ApiRoute{"/queues/send", CallKind::running_code, with(send_messages, broker), "name messages properties delay"},
      ApiRoute{"/queues/move", CallKind::running_code, with(move_messages, broker), "name to ids all"},
      ApiRoute{"/queues/purge", CallKind::running_code, with(purge_messages, broker), "name ids all"},
  };
}

}  // namespace reeve::admin
