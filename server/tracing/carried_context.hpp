// The part of a call context that travels with a message or with remote work, and its form as text. Pure functions.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "server/support/call_context.hpp"
#include "server/support/wall_clock.hpp"

namespace reeve::tracing {

struct CarriedContext {
  std::optional<TraceContext> trace;  ///< without a tracer: Tracer::join() decides whether it is recorded here
  LogFields log_fields;
  std::optional<WallTime> sent;
};

/// A URL's query, such as "traceparent=00-4bf9...-01&sent=1738574770042000000&log.order=17". It is empty if there is
/// neither a trace nor a log field. The form is stored and sent between servers, so keys may only be added.
std::string encode_context(const CallContext& context, std::optional<WallTime> sent = std::nullopt);

/// Takes any text, and leaves out what it cannot use.
CarriedContext decode_context(std::string_view text);

/// The same, as a call context. Its trace is not recorded.
CallContext decode_call_context(std::string_view text);

}  // namespace reeve::tracing
