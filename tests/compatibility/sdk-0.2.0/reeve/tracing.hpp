// What ties log lines and other services to the request that the calling code works for.
//
//   reeve::log_context("order", 17);                       // every later line about this request has order=17
//   outgoing.set_header("traceparent", reeve::traceparent());
#pragma once

#include <concepts>
#include <string>
#include <string_view>

#include <reeve/detail/boundary.hpp>

namespace reeve::inline v1 {

/// Adds a name and a value to the log's lines, until the handler, work item or bean call ends. The work, bean calls and
/// messages that it starts from now on inherit them. An empty value removes the name. On a thread that the module has
/// started itself, it has no effect.
///
/// A name has up to 64 letters, digits, '_', '.' and '-'. A value is cut at 256 bytes. Throws Error for a bad name, or
/// a 17th.
inline void log_context(std::string_view name, std::string_view value) {
  detail::call_server(REEVE_LOG_CONTEXT, name, value);
}

template <typename Number>
  requires std::integral<Number> || std::floating_point<Number>
void log_context(std::string_view name, Number value) {
  log_context(name, std::to_string(value));
}

/// The 32 hexadecimal digits that name the current request in the log and in traces. Empty outside a request, a message
/// and a timer's run, and the work that they start.
inline std::string trace_id() { return detail::call_server(REEVE_DESCRIBE_TRACE).first<std::string>(); }

/// The value for the `traceparent` header of a request to another service. Empty where trace_id() is.
inline std::string traceparent() {
  return std::get<1>(detail::call_server(REEVE_DESCRIBE_TRACE).reader().read<wire::Text, std::string>());
}

/// The value for its `tracestate` header. Empty unless the caller sent one.
inline std::string tracestate() {
  return std::get<2>(detail::call_server(REEVE_DESCRIBE_TRACE).reader().read<wire::Text, wire::Text, std::string>());
}

}  // namespace reeve::inline v1
