// The body of an OTLP/HTTP request. A pure function.
#pragma once

#include <span>
#include <string>

#include "server/tracing/span_data.hpp"
#include "server/tracing/tracing_settings.hpp"

namespace reeve::tracing {

/// An ExportTraceServiceRequest in the settings' encoding, not compressed. Each application's spans get a resource.
std::string encode_otlp(std::span<const SpanData> spans, const TracingSettings& settings);

}  // namespace reeve::tracing
