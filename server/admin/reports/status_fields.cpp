#include "server/admin/reports/status_fields.hpp"

#include "server/admin/api/replies.hpp"

namespace reeve::admin {
namespace {

void process_fields(FieldWriter& fields, const ProcessStatus& server) {
  fields.plain("name", server.name);
  fields.plain("version", REEVE_VERSION);
  fields.state(to_string(server.state), "1 for the state that the server is in");
  fields.plain("pid", server.pid);
  fields.plain("address", server.address);
  fields.plain("port", server.port);
  fields.plain("scheme", server.scheme);
  fields.plain("tls_port", or_null(server.tls_port));
  fields.gauge("uptime_ms", server.uptime, "Time since the server started");
  fields.counter("crashes", server.crashes, "Times that the supervisor has replaced the server after a crash");
}

void http_fields(FieldWriter& fields, const http::Counters& http) {
  fields.gauge("open_connections", http.open_connections, "Connections open to applications");
  fields.counter("accepted_connections", http.accepted_connections, "Connections accepted");
  fields.counter("refused_connections", http.refused_connections, "Connections past max-connections");
  fields.counter("accept_failures", http.accept_failures, "Failures to accept a connection");
  fields.counter("requests", http.requests, "Requests read");
  fields.counter("bad_requests", http.bad_requests, "Requests that were malformed or too large");
  fields.counter("timeouts", http.timeouts, "Headers, bodies and writes that took too long");
  fields.gauge("open_websockets", http.open_websockets, "Open connections that are WebSockets");
  fields.counter("http2_connections", http.http2_connections, "Connections that spoke HTTP/2");
  fields.counter("reset_streams", http.reset_streams, "HTTP/2 streams that their clients reset or broke");
}

void sign_in_fields(FieldWriter& fields, const resources::AuthenticatorCounters& sign_ins) {
  fields.gauge("users", sign_ins.users, "Users of the domain");
  fields.gauge("waiting", sign_ins.waiting, "Passwords that wait to be checked for applications");
  fields.counter("hashed", sign_ins.hashed, "Passwords hashed");
  fields.counter("wrong", sign_ins.wrong, "Wrong credentials");
  fields.counter("too_busy", sign_ins.too_busy, "Sign-ins refused because too many were waiting");
}

void event_thread_fields(FieldWriter& fields, const io::EventLoopStatus& thread) {
  fields.counter("events", thread.events, "Events handled");
  fields.counter("overstays", thread.overstays, "Events that passed overstay-millis");
  fields.gauge("longest_event_ms", thread.longest_event, "The longest event");
  fields.gauge("lag_ms", thread.last_lag, "How late the thread last was");
  fields.gauge("longest_lag_ms", thread.longest_lag, "The most that the thread has been late");
}

void status_fields(FieldWriter& fields, const ServerStatus& status) {
  const auto numbered_event_thread = [number = 0](FieldWriter& row, const io::EventLoopStatus& thread) mutable {
    row.metric_label("thread", std::to_string(number++));
    event_thread_fields(row, thread);
  };
  fields.object("server", "server", status.server, process_fields);
  fields.object("http", "http", status.http, http_fields);
  fields.array("replies", "http", status.replies, reply_fields);
  fields.object("tracing", "tracing", status.tracer, tracing_fields);
  fields.object("sign_ins", "sign_in", status.sign_ins, sign_in_fields);
  fields.object("pool", "pool", status.self_tuning, self_tuning_fields);
  fields.array("event_threads", "event_thread", status.event_threads, numbered_event_thread);
  fields.array("work_managers", "work_manager", status.executors, executor_fields);
  fields.array("request_classes", "request_class", status.self_tuning.pool.classes, request_class_fields);
  fields.array("constraints", "constraint", status.self_tuning.pool.constraints, constraint_fields);
  fields.array("thread_pools", "thread_pool", status.thread_pools, thread_pool_fields);
  fields.array("shared_resources", "resource", status.shared_resources, shared_resource_fields);
  fields.array("data_sources", "data_source", status.data_sources, data_source_fields);
  fields.array("queues", "queue", status.queues, queue_fields);
  fields.array("applications", "application", status.applications,
               [](FieldWriter& row, const ApplicationStatus& application) {
                 application_fields(row, application);
                 own_metric_fields(row, application.own_metrics);
               });
  fields.array("libraries", "library", status.libraries, library_fields);
}

}  // namespace

json::object status_json(const ServerStatus& status) { return json_of(status, status_fields); }

std::string metrics_text(const ServerStatus& status) {
  MetricSet metrics;
  metrics.add({"reeve_build_info", MetricType::gauge, "The server's name and release."},
              Labels{}.with("server", status.server.name).with("version", REEVE_VERSION), 1);
  json::object unused;
  FieldWriter fields{unused, &metrics};
  status_fields(fields, status);
  for (const ApplicationStatus& application : status.applications) add_own_metrics(metrics, application);
  return metrics.text();
}

}  // namespace reeve::admin
