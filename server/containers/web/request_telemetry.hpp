// All that is reported about one request: its trace, its span, its count in the metrics and its line in the access log.
// One thread uses it at a time.
//
// A request whose trace is not recorded costs it two readings of the clock, and no lock or allocation.
#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "server/containers/web/access_log.hpp"
#include "server/http/message.hpp"
#include "server/metrics/reply_metrics.hpp"
#include "server/support/call_context.hpp"
#include "server/tracing/span.hpp"

namespace reeve::containers {

struct Servlet;

/// Where requests are reported. The two pointers are to parts of the server, and are null only in tests.
struct WebTelemetry {
  AccessLog access_log;
  tracing::Tracer* tracer = nullptr;
  metrics::ReplyMetrics* replies = nullptr;
};

class RequestTelemetry {
 public:
  /// Joins the client's trace, or starts one. Both arguments outlive it.
  RequestTelemetry(const WebTelemetry& outputs, const http::Request& head);

  /// The context for the request's handlers, and for the server's lines about it.
  CallContext context_for(CallerRef caller = nullptr) const {
    return span_.inside({.caller = std::move(caller), .trace = parent_, .log_fields = log_fields_});
  }

  /// For the server's tasks that may log about the request, but are too many to each have a span for their wait.
  CallContext context_without_spans() const {
    CallContext context = context_for();
    context.trace.tracer = nullptr;
    return context;
  }

  /// `servlet` is null if none answers at the path. It must live until finish() or keep_component().
  void note_route(std::string_view context_root, const Servlet* servlet);

  /// Copies the servlet's name, since its version is being let go.
  void keep_component() { component_ = kept_component_ = std::string{component_}; }

  /// Call it as each of the request's tasks ends, so that the access log gets what was given to log_context().
  void keep_log_fields() { log_fields_ = CallContext::current().log_fields; }

  /// Call it once, within a CallScope of context_for(). It fills in the component and the duration.
  void finish(AccessRecord record) noexcept;

 private:
  void end_span(const AccessRecord& record);

  const WebTelemetry& outputs_;
  const http::Request& head_;
  const TimePoint started_ = Clock::now();
  const TraceContext parent_;
  tracing::Span span_{parent_, tracing::SpanKind::server, {}};
  LogFields log_fields_;
  std::string_view component_;
  std::string kept_component_;
  std::string route_;  ///< such as "/shop/orders/{id}"; only for a span that is recorded
};

}  // namespace reeve::containers
