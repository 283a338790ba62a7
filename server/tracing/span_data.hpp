// A span that has been recorded, in OpenTelemetry's terms. Plain values, whose texts are valid UTF-8.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "server/support/trace_context.hpp"
#include "server/support/wall_clock.hpp"

namespace reeve::tracing {

/// The numbers are OTLP's.
enum class SpanKind : std::uint8_t { internal = 1, server = 2, client = 3, producer = 4, consumer = 5 };

struct Attribute {
  std::string_view key;  ///< a literal
  std::variant<std::string, std::int64_t> value;
};

struct SpanData {
  TraceId trace;
  SpanId id = 0;
  SpanId parent = 0;
  std::shared_ptr<const std::string> trace_state;
  std::string application;  ///< empty for the server's own
  SpanKind kind = SpanKind::internal;
  std::string name;
  WallTime start;
  WallTime end;
  std::vector<Attribute> attributes;
  std::optional<std::string> error;  ///< set if it failed; the text may be empty
};

}  // namespace reeve::tracing
