#include "server/containers/web/request_telemetry.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <new>
#include <optional>
#include <string>
#include <utility>

#include "server/containers/web/web_module.hpp"
#include "server/tracing/tracer.hpp"

namespace reeve::containers {
namespace {

/// As the W3C asks, a repeated traceparent counts as none, and repeated tracestates are joined.
std::optional<TraceContext> client_trace_of(const http::Request& head) {
  const http::Header* parent = nullptr;
  for (const http::Header& header : head.headers) {
    if (http::same_name(header.name, "traceparent") && std::exchange(parent, &header) != nullptr) return std::nullopt;
  }
  if (parent == nullptr) return std::nullopt;
  std::string state;
  for (const http::Header& header : head.headers) {
    if (!http::same_name(header.name, "tracestate") || header.value.empty()) continue;
    state.append(state.empty() ? "" : ",").append(header.value);
  }
  return parse_trace_headers(parent->value, state);
}

bool is_known_to_opentelemetry(std::string_view method) {
  constexpr std::array<std::string_view, 9> standard{"GET",   "HEAD",    "POST",    "PUT",  "DELETE",
                                                     "PATCH", "OPTIONS", "CONNECT", "TRACE"};
  return std::ranges::find(standard, method) != standard.end();
}

/// The route's path, or the servlet's url-pattern that matches `path` best.
std::string_view pattern_of(const Servlet& servlet, std::string_view path) {
  if (servlet.registered != nullptr && servlet.registered->is_route()) return servlet.registered->path;
  std::string_view longest = "/";
  for (const std::string& pattern : servlet.descriptor.url_patterns) {
    if (pattern == path) return pattern;
    if (pattern.size() > longest.size() && matches_any_pattern({pattern}, path)) longest = pattern;
  }
  return longest;
}

}  // namespace

RequestTelemetry::RequestTelemetry(const WebTelemetry& outputs, const http::Request& head)
    : outputs_(outputs),
      head_(head),
      parent_(outputs.tracer != nullptr ? outputs.tracer->join(client_trace_of(head)) : TraceContext{}) {}

void RequestTelemetry::note_route(std::string_view context_root, const Servlet* servlet) {
  component_ = servlet != nullptr ? std::string_view{servlet->descriptor.name} : "";
  route_.clear();
  if (servlet == nullptr || !span_.is_recorded()) return;
  const std::string_view pattern = pattern_of(*servlet, head_.path.substr(context_root.size()));
  route_.append(context_root).append(pattern.starts_with('/') ? "" : "/").append(pattern);
}

void RequestTelemetry::finish(AccessRecord record) noexcept try {
  record.component = component_;
  record.duration = Clock::now() - started_;
  if (outputs_.replies != nullptr) {
    outputs_.replies->count(record.application, record.component, record.status, record.duration);
  }
  if (span_.is_recorded()) end_span(record);
  if (outputs_.access_log.is_on()) outputs_.access_log.write(head_, record);
} catch (const std::bad_alloc&) {
  // The client is answered even if the report is lost.
}

// The query is left out, since it may hold secrets.
void RequestTelemetry::end_span(const AccessRecord& record) {
  const bool is_standard = is_known_to_opentelemetry(head_.method);
  span_.set_application(record.application)
      .set_name(std::string{is_standard ? head_.method : "HTTP"}.append(route_.empty() ? "" : " ").append(route_))
      .set("http.request.method", is_standard ? head_.method : "_OTHER")
      .set("http.request.method_original", is_standard ? "" : head_.method)
      .set("http.route", route_)
      .set("http.response.status_code", std::int64_t{record.status})
      .set("url.scheme", record.is_secure ? "https" : "http")
      .set("url.path", head_.path)
      .set("network.protocol.version", head_.protocol.substr(head_.protocol.find('/') + 1))
      .set("client.address", record.client)
      .set("user_agent.original", head_.header("User-Agent").value_or(""))
      .set("reeve.component", record.component)
      .set("reeve.work_manager", record.work_manager)
      .set("reeve.refused", record.refusal);
  if (record.status >= 500) span_.fail(std::to_string(record.status));
  span_.end();
}

}  // namespace reeve::containers
