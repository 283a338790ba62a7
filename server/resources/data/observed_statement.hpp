// Times one call to the database, for the data source's metrics and for the trace.
#pragma once

#include <atomic>
#include <cstdint>
#include <string_view>

#include "server/metrics/time_histogram.hpp"
#include "server/resources/data/settings.hpp"
#include "server/resources/data/value.hpp"
#include "server/tracing/span.hpp"

namespace reeve::resources {

/// Thread-safe.
struct StatementMetrics {
  metrics::TimeHistogram times;
  std::atomic<std::uint64_t> failed{0};
};

/// Lives on the stack for the length of the call.
class ObservedStatement {
 public:
  ObservedStatement(StatementMetrics& metrics, const DataSourceSettings& source, std::string_view application,
                    std::string_view sql);
  ~ObservedStatement() { metrics_.times.add(Clock::now() - started_); }

  void note_failure(const DataError& error);

 private:
  StatementMetrics& metrics_;
  tracing::Span span_;
  const TimePoint started_ = Clock::now();
};

}  // namespace reeve::resources
