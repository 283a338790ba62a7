#include "server/admin/api/routes.hpp"

#include <algorithm>
#include <array>
#include <memory>
#include <stdexcept>

#include "descriptors/text.hpp"
#include "server/admin/api/uploads.hpp"
#include "server/admin/port/admin_port.hpp"
#include "server/admin/reports/reports.hpp"
#include "server/containers/beans/bean_lookup.hpp"
#include "server/deployment/lifecycle/deployer.hpp"

namespace reeve::admin {
namespace {

using deployment::Deployer;

Deployer deployer_for(const ApiCall& call) {
  const RequestFields fields{call.request};
  deployment::DeployOptions options{.strict = fields.flag("strict")};
  options.start = fields.seconds("start_timeout").value_or(options.start);
  options.drain = fields.seconds("timeout").value_or(options.drain);
  return {call.domain.life_cycle(), options, call.diagnostics};
}

deployment::Progress progress_for(const ApiCall& call) {
  if (!RequestFields{call.request}.flag("progress")) return {};
  constexpr std::chrono::milliseconds interval{100};
  return [&call, interval, next = TimePoint{}](std::uint64_t files, std::uint64_t bytes) mutable {
    if (Clock::now() < next) return;
    next = Clock::now() + interval;
    call.report_progress({{"files", files}, {"bytes", bytes}});
  };
}

template <void (Deployer::*verb)(const deployment::DeployRequest&)>
json::object with_source(const ApiCall& call) {
  const RequestFields fields{call.request};
  const bool is_upload = fields.has("upload");
  const std::filesystem::path source = is_upload ? Uploads{call.domain.runtime().folder}.file_of(fields.text("upload"))
                                                 : std::filesystem::path{fields.text("path")};
  const std::unique_ptr<const std::filesystem::path, decltype(&Uploads::discard)> used_up{is_upload ? &source : nullptr,
                                                                                          &Uploads::discard};
  deployment::DeployRequest request{
      .source = source, .start = !fields.flag("no_start"), .progress = progress_for(call)};
  request.name = fields.has("name") ? fields.text("name") : deployment::default_application_name(request.source);
  if (fields.has("plan")) request.plan = fields.text("plan");
  if (fields.has("isolate")) request.isolate = fields.flag("isolate");
  (deployer_for(call).*verb)(request);
  json::object reply = application_report(call.domain, request.name);
  reply.insert({{"address", call.domain.address()}, {"port", call.domain.port()}, {"scheme", call.domain.scheme()}});
  return reply;
}

template <void (Deployer::*verb)(const std::string&)>
json::object with_name(const ApiCall& call) {
  const std::string name = RequestFields{call.request}.text("name");
  (deployer_for(call).*verb)(name);
  return application_report(call.domain, name);
}

json::object stop_application(const ApiCall& call) {
  const RequestFields fields{call.request};
  deployer_for(call).stop(fields.text("name"), fields.flag("force"));
  return application_report(call.domain, fields.text("name"));
}

json::object call_bean(const ApiCall& call) {
  const RequestFields fields{call.request};
  const auto entry = containers::enter_bean(call.domain.runtime().beans, fields.text("bean"));
  const auto [result, instance] = entry.target->call_from_outside(
      {fields.has("instance") ? fields.text("instance") : "", fields.text("method"), fields.text("argument")},
      after(Clock::now(), fields.seconds("timeout").value_or(std::chrono::seconds{30})));
  return {{"result", result}, {"instance", instance}};
}

json::object send_messages(const ApiCall& call) {
  const RequestFields fields{call.request};
  resources::MessageProperties properties;
  for (const std::string& pair : fields.texts("properties")) {
    const std::size_t equals = pair.find('=');
    if (equals == 0 || equals == std::string::npos) throw std::runtime_error{"a property is written NAME=VALUE"};
    properties[pair.substr(0, equals)] = pair.substr(equals + 1);
  }
  std::vector<resources::OutgoingMessage> messages;
  for (std::string& body : fields.texts("messages")) messages.push_back({std::move(body), properties});
  return {{"sent", call.domain.runtime().broker.send(fields.text("name"), messages).size()}};
}

template <bool paused>
json::object set_paused(const ApiCall& call) {
  const std::string name = RequestFields{call.request}.text("name");
  resources::Broker& broker = call.domain.runtime().broker;
  paused ? broker.pause(name) : broker.resume(name);
  return {{"name", name}, {"paused", paused}};
}

json::object unsubscribe(const ApiCall& call) {
  const RequestFields fields{call.request};
  const std::string topic = fields.text("name");
  const std::string subscription = fields.text("subscription");
  if (!call.domain.runtime().broker.unsubscribe(topic, subscription)) {
    throw std::runtime_error{fmt::format("{} has no subscription {}; 'reeve queue list' shows those that there are",
                                         descriptors::quote(topic), descriptors::quote(subscription))};
  }
  return {{"name", topic}, {"subscription", subscription}};
}

json::object reload(const ApiCall& call) {
  return to_json(call.domain.reloader().reload(RequestFields{call.request}.flag("dry_run"), call.diagnostics));
}

json::object edit_config(const ApiCall& call) {
  return to_json(call.domain.reloader().edit(config_edit_from(call.request),
                                             RequestFields{call.request}.flag("dry_run"), call.diagnostics));
}

json::object reload_users(const ApiCall& call) {
  call.domain.reloader().reload_users();
  return {};
}

json::object shut_down(const ApiCall& call) {
  const RequestFields fields{call.request};
  call.domain.request_shutdown(fields.flag("force") ? Duration::zero() : fields.seconds("timeout"));
  return {{"abandoned", array_of(call.domain.wait_for_shutdown().abandoned)}};
}

json::object take_upload(const ApiCall& call) {
  const RequestFields fields{call.request};
  const Uploads uploads{call.domain.runtime().folder};
  const std::string id = fields.has("upload") ? fields.text("upload") : uploads.begin(fields.text("file"));
  uploads.append(id, fields.text("data"));
  return {{"upload", id}};
}

json::object offer_console(const ApiCall& call) {
  if (RequestFields{call.request}.flag("close")) {
    call.port.close_console();
    return {};
  }
  const json::value* port = call.request.if_contains("port");
  return {{"url", call.port.open_console(port != nullptr ? port->to_number<std::uint16_t>() : std::uint16_t{0})},
          {"valid_minutes", ConsoleSessions::ticket_lifetime.count()}};
}

json::object report_status(const ApiCall& call) {
  json::object report = status_report(call.domain);
  report["server"].as_object()["admin_port"] = or_null(call.port.configured_port());
  return report;
}

json::object show_config(const ApiCall& call) {
  return to_json(descriptors::config_show(call.domain.life_cycle().configuration()->text));
}

json::object list_routing(const ApiCall& call) { return {{"components", routing_report(call.domain)}}; }

json::object list_applications(const ApiCall& call) { return {{"applications", applications_report(call.domain)}}; }

json::object list_queues(const ApiCall& call) { return {{"queues", queues_report(call.domain)}}; }

json::object list_threads(const ApiCall& call) {
  const RequestFields fields{call.request};
  return {{"threads", threads_report(call.domain, fields.flag("stuck"), fields.flag("stacks"))}};
}

json::object answer_why(const ApiCall& call) {
  return {{"answers", why_report(call.domain, RequestFields{call.request}.text("target"))}};
}

}  // namespace

void check_fields(const ApiRoute& route, const json::object& request) {
  const std::vector<std::string> known = descriptors::split(route.fields, ' ');
  for (const auto& [key, value] : request) {
    if (std::ranges::find(known, std::string_view{key}) != known.end()) continue;
    throw std::runtime_error{fmt::format("{} has no field {}; it takes {}", route.path, descriptors::quote(key),
                                         route.fields.empty() ? "none" : descriptors::join(known))};
  }
}

const ApiRoute* find_route(std::string_view path) {
  constexpr std::string_view of_name = "name timeout start_timeout strict";
  constexpr std::string_view of_source = "name timeout start_timeout strict path upload plan no_start isolate progress";
  static const std::array all{
      ApiRoute{"/status", CallKind::reading, report_status},
      ApiRoute{"/applications", CallKind::reading, list_applications},
      ApiRoute{"/queues", CallKind::reading, list_queues},
      ApiRoute{"/threads", CallKind::reading, list_threads, "stuck stacks"},
      ApiRoute{"/why", CallKind::reading, answer_why, "target"},
      ApiRoute{"/config", CallKind::reading, show_config},
      ApiRoute{"/routing", CallKind::reading, list_routing},
      ApiRoute{"/console", CallKind::configuring, offer_console, "port close", RouteFlag::control_socket_only},
      ApiRoute{"/reload", CallKind::configuring, reload, "dry_run"},
      ApiRoute{"/config/edit", CallKind::configuring, edit_config, "action kind name settings dry_run"},
      ApiRoute{"/users/reload", CallKind::configuring, reload_users},
      ApiRoute{"/queues/pause", CallKind::configuring, set_paused<true>, "name"},
      ApiRoute{"/queues/resume", CallKind::configuring, set_paused<false>, "name"},
      ApiRoute{"/queues/unsubscribe", CallKind::configuring, unsubscribe, "name subscription"},
      ApiRoute{"/shutdown", CallKind::configuring, shut_down, "timeout force"},
      ApiRoute{"/applications/upload", CallKind::running_code, take_upload, "upload file data", RouteFlag::not_logged},
      ApiRoute{"/applications/deploy", CallKind::running_code, with_source<&Deployer::deploy>, of_source},
      ApiRoute{"/applications/redeploy", CallKind::running_code, with_source<&Deployer::redeploy>, of_source},
      ApiRoute{"/applications/rollback", CallKind::running_code, with_name<&Deployer::roll_back>, of_name},
      ApiRoute{"/applications/undeploy", CallKind::running_code, with_name<&Deployer::undeploy>, of_name},
      ApiRoute{"/applications/start", CallKind::running_code, with_name<&Deployer::start>, of_name},
      ApiRoute{"/applications/stop", CallKind::running_code, stop_application,
               "name timeout start_timeout strict force"},
      ApiRoute{"/beans/call", CallKind::running_code, call_bean, "bean method argument instance timeout"},
      ApiRoute{"/queues/send", CallKind::running_code, send_messages, "name messages properties"},
  };
  const auto* found = std::ranges::find(all, path, &ApiRoute::path);
  return found != all.end() ? found : nullptr;
}

}  // namespace reeve::admin
