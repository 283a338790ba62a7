// Which trace a piece of work belongs to, and its form in the W3C's `traceparent` header.
//
// A trace is all that is done for one request, across threads, applications and servers. A span is one step of it.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace reeve::tracing {
class Tracer;
}

namespace reeve {

/// Zero stands for no trace.
struct TraceId {
  std::uint64_t high = 0;
  std::uint64_t low = 0;

  explicit operator bool() const { return (high | low) != 0; }
  bool operator==(const TraceId&) const = default;
};

/// Zero stands for no span.
using SpanId = std::uint64_t;

/// A plain value. Copying one allocates nothing.
struct TraceContext {
  TraceId id;
  SpanId span = 0;          ///< the span that is running, which is the parent of those that start now
  bool is_sampled = false;  ///< what other services are told: whether the trace is being recorded

  /// Takes the trace's spans. Null unless this server records them.
  tracing::Tracer* tracer = nullptr;

  /// The caller's `tracestate` header, which is only passed on. Usually null.
  std::shared_ptr<const std::string> state;
};

/// Random and never zero, but not unguessable. These take no lock and allocate nothing.
TraceId new_trace_id();
SpanId new_span_id();

/// 32 and 16 lower-case hexadecimal digits.
std::string to_hex(TraceId id);
std::string to_hex(SpanId id);

/// Returns nothing unless `traceparent` is valid. A `tracestate` is dropped if it has more than 512 bytes, or any that
/// is not printable ASCII.
std::optional<TraceContext> parse_trace_headers(std::string_view traceparent, std::string_view tracestate = {});

/// Such as "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01". Empty outside a trace.
std::string traceparent_of(const TraceContext& trace);

}  // namespace reeve
