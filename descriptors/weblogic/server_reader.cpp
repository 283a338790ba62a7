#include "descriptors/weblogic/server_reader.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "descriptors/ip_network.hpp"
#include "descriptors/jboss/thread_factories.hpp"
#include "descriptors/text.hpp"
#include "descriptors/weblogic/listener_reader.hpp"

namespace reeve::descriptors::weblogic {

using xml::Element;

namespace {

constexpr std::int64_t most_pool_threads = 65'534;
// What WebLogic's "unlimited" means here. There must be a limit, because a body is held in memory until it is whole.
constexpr std::int64_t unlimited_post_size = std::int64_t{1} << 30U;

std::string read_header_name(const Element& element) {
  const auto name = element.nonempty();
  if (name && !is_http_token(name->value)) element.reject("it must be the name of a header");
  return name ? name->value : "";
}

TrustedProxy read_trusted_proxy(const Element& element) {
  TrustedProxy proxy;
  const std::vector<Element> addresses = element.strict().children("address");
  if (addresses.empty()) element.required("address");
  for (const Element& address : addresses) {
    const auto text = address.text();
    if (text && IpNetwork::parse(*text)) {
      proxy.addresses.push_back(*text);
    } else if (text) {
      address.reject("it must be an IP address or a network", "for example 127.0.0.1, ::1 or 10.0.0.0/8");
    }
  }
  const bool needs_user = element.child("groups-header") || element.child("tenant-header");
  proxy.user_header = read_header_name(needs_user ? element.required("user-header") : element.child("user-header"));
  proxy.tenant_header = read_header_name(element.child("tenant-header"));
  proxy.groups_header = read_header_name(element.child("groups-header"));
  if (const Element header = element.child("address-header")) proxy.address_header = read_header_name(header);
  if (const Element header = element.child("scheme-header")) proxy.scheme_header = read_header_name(header);
  return proxy;
}

WebServer read_web_server(const Element& element) {
  WebServer web;
  element.child("name").ignore();
  element.child("keep-alive-secs").read(web.keep_alive, 1);
  element.child("post-timeout-secs").read(web.post_timeout, 1);
  element.child("write-timeout-secs").read(web.write_timeout, 1);
  if (const auto size = element.child("max-post-size").size(-1, xml::int_max)) {
    web.max_post_size = static_cast<std::size_t>(*size < 0 ? unlimited_post_size : *size);
  }
  if (const auto size = element.child("max-post-memory").size(1 << 20, std::int64_t{1} << 40)) {
    web.max_post_memory = static_cast<std::size_t>(*size);
  }
  if (const auto size = element.child("max-post-disk").size(1 << 20, std::int64_t{1} << 50)) {
    web.max_post_disk = static_cast<std::size_t>(*size);
  }
  if (const auto size = element.child("max-reply-memory").size(1 << 20, std::int64_t{1} << 40)) {
    web.max_reply_memory = static_cast<std::size_t>(*size);
  }
  if (const auto size = element.child("max-header-size").size(1024, 1 << 20)) {
    web.max_header_size = static_cast<std::size_t>(*size);
  }
  element.child("max-connections").read(web.max_connections, 1);
  web.http2_enabled = element.child("http2-enabled").boolean().value_or(web.http2_enabled);
  element.child("max-concurrent-streams").read(web.max_concurrent_streams, 1, 1000);
  element.child("overload-response-code").read(web.overload_response_code, 400, 599);
  if (const Element proxy = element.child("trusted-proxy")) web.trusted_proxy = read_trusted_proxy(proxy);

  const Element log = element.child("web-server-log");
  const Element enabled = log.child("logging-enabled");
  const auto file = log.child("file-name").reference();
  web.access_log_format =
      log.child("log-file-format")
          .lenient()
          .choice<AccessLogFormat>({{"common", AccessLogFormat::common}, {"json", AccessLogFormat::json}});
  if (enabled.boolean().value_or(false)) {
    web.access_log = file ? file->value : "logs/access.log";
  } else if (file && !enabled) {
    element.diagnostics().note(file->location, "the access log is off", "add <logging-enabled>true</logging-enabled>");
  }
  return web;
}

void read_overload_protection(const Element& element, Server& server) {
  OverloadProtection& overload = server.overload;
  element.strict().child("shared-capacity-for-work-managers").read(overload.shared_capacity, 1, 1 << 30);
  element.child("max-timers").read(overload.max_timers, 100, 1 << 30);
  element.child("max-handles").read(overload.max_handles, 100, 1 << 30);
  if (const auto size = element.child("max-state-memory").size(1 << 20, std::int64_t{8} << 30)) {
    overload.max_state_memory = static_cast<std::size_t>(*size);
  }
  overload.failure_action = element.child("failure-action")
                                .choice<FailureAction>({{"no-action", FailureAction::no_action},
                                                        {"force-shutdown", FailureAction::force_shutdown},
                                                        {"admin-state", FailureAction::admin_state}})
                                .value_or(overload.failure_action);
  for (const Element& heap_setting :
       element.children({"panic-action", "free-memory-percent-high-threshold", "free-memory-percent-low-threshold"})) {
    heap_setting.leave_unused();
  }
  element.child("name").ignore();

  // The trigger's time replaces the server's even when its count is 0.
  const Element trigger = element.child("server-failure-trigger");
  trigger.child("max-stuck-thread-time").read_limit(server.stuck_thread_max_time);
  if (const auto count = trigger.child("stuck-thread-count").integer(0, xml::int_max); count && *count > 0) {
    overload.failure_trigger = StuckTrigger{server.stuck_thread_max_time, static_cast<int>(*count)};
  }
}

EventPool read_event_pool(const Element& element, const NamedList<ThreadFactory>& factories) {
  EventPool pool;
  element.strict().child("size").read_limit(pool.size, 1, 1024);
  element.child("overstay-millis").read(pool.overstay, 1);
  const Element named = element.child("thread-factory");
  const Element priority = element.child("priority");
  const Element affinity = element.child("cpu-affinity");
  pool.thread_factory = jboss::find_thread_factory(named, factories);
  if (!priority && !affinity) return pool;

  ThreadFactory own{
      .name = "event-pool", .location = element.location(), .group_name = "event", .thread_name_pattern = "%G-%t"};
  jboss::read_priority_and_affinity(priority, affinity, own);
  if (named) {
    element.diagnostics().error(priority.otherwise(affinity).location(),
                                "<event-pool> takes either <thread-factory> or its own priority and affinity",
                                "set them on the thread factory");
  }
  pool.thread_factory = std::move(own);
  return pool;
}

bool is_header_value(std::string_view text) {
  return std::ranges::none_of(text, [](unsigned char byte) { return byte < ' ' || byte == 0x7f; });
}

Tracing read_tracing(const Element& element) {
  Tracing tracing;
  const Element endpoint = element.strict().child("endpoint");
  tracing.endpoint = endpoint.text_or("");
  if (!tracing.endpoint.empty() && !tracing.endpoint.starts_with("http://") &&
      !tracing.endpoint.starts_with("https://")) {
    endpoint.reject("it must start with http:// or https://", "for example http://collector:4318");
  }
  tracing.protocol =
      element.child("protocol")
          .choice<OtlpProtocol>({{"http/protobuf", OtlpProtocol::protobuf}, {"http/json", OtlpProtocol::json}})
          .value_or(tracing.protocol);
  const Element ratio = element.child("sample-ratio");
  tracing.sample_ratio = ratio.decimal().value_or(tracing.sample_ratio);
  if (tracing.sample_ratio > 1) ratio.reject("it must be from 0 to 1", "0.01 records one trace in a hundred");
  element.child("follow-caller").read(tracing.follows_caller);
  tracing.service_name = element.child("service-name").text_or("");
  for (const Element& header : element.children("header")) {
    const Element value = header.required("value");
    const auto& added = tracing.headers.emplace_back(read_header_name(header.required("name")), value.text_or(""));
    // reject() would quote the value, which is usually a secret.
    if (!is_header_value(added.second)) {
      element.diagnostics().error(value.location(), "a header's value cannot hold a line break or control character");
    }
  }
  for (const Element& attribute : element.children("resource-attribute")) {
    tracing.resource_attributes.emplace_back(attribute.required("name").nonempty().value_or(Name{}).value,
                                             attribute.required("value").text_or(""));
  }
  if (const auto file = element.child("ca-file").reference()) tracing.ca_file = file->value;
  if (const auto size = element.child("max-queue-size").integer(1, 1 << 20))
    tracing.max_queue_size = static_cast<int>(*size);
  return tracing;
}

}  // namespace

Server read_server(const Element& element, const NamedList<ThreadFactory>& factories) {
  Server server{.location = element.location()};
  server.name = element.child("name").text_or(server.name);
  server.cluster = element.child("cluster").text_or("");
  server.listen_address = element.child("listen-address").text_or(server.listen_address);
  element.child("listen-port").read(server.listen_port, 0, 65'535);
  read_ssl(element, server);
  read_administration(element.child("administration"), server);
  element.child("accept-backlog").read(server.accept_backlog, 1);
  element.child("graceful-shutdown-timeout").read_limit(server.graceful_shutdown_timeout);

  const Element least = element.child("self-tuning-thread-pool-size-min");
  least.read(server.pool_size_min, 1, most_pool_threads);
  element.child("self-tuning-thread-pool-size-max").read(server.pool_size_max, 1, most_pool_threads);
  if (server.pool_size_min > server.pool_size_max) {
    least.reject(fmt::format("the pool's maximum is {}", server.pool_size_max),
                 "raise <self-tuning-thread-pool-size-max>");
    server.pool_size_min = server.pool_size_max;
  }
  element.child("idle-thread-timeout-secs").read(server.idle_thread_timeout, 1);
  server.self_tuning_thread_factory =
      jboss::find_thread_factory(element.child("self-tuning-thread-factory"), factories);
  server.housekeeping_dispatch_policy = element.child("housekeeping-dispatch-policy").reference();

  element.child("stuck-thread-max-time").read_limit(server.stuck_thread_max_time);
  element.child("stuck-thread-timer-interval").read(server.stuck_thread_timer_interval, 0);
  // In WebLogic 0 means constant checking. Here the shortest interval is one second.
  server.stuck_thread_timer_interval = std::max(server.stuck_thread_timer_interval, std::chrono::seconds{1});
  read_overload_protection(element.child("overload-protection"), server);

  server.web = read_web_server(element.child("web-server"));
  server.event_pool = read_event_pool(element.child("event-pool"), factories);
  server.tracing = read_tracing(element.child("tracing"));
  return server;
}

}  // namespace reeve::descriptors::weblogic
