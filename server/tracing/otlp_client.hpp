// Posts spans to a collector. For one thread, and it blocks.
#pragma once

#include <optional>
#include <span>
#include <stop_token>
#include <string>

#include "server/support/http_fetcher.hpp"
#include "server/tracing/span_data.hpp"
#include "server/tracing/tracing_settings.hpp"

namespace reeve::tracing {

struct ExportFailure {
  std::string reason;
  bool is_retryable = false;  ///< OTLP allows the same spans to be sent again
};

class OtlpClient {
 public:
  /// Returns nothing if the collector has taken the spans.
  std::optional<ExportFailure> send(std::span<const SpanData> spans, const TracingSettings& settings,
                                    const std::stop_token& stop);

 private:
  std::optional<HttpFetcher> fetcher_;  ///< made at the first send, since that loads libcurl
};

}  // namespace reeve::tracing
