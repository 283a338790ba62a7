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

  /// For a statement that another thread has run.
  void extend_back(Duration took) {
    span_.extend_back(took);
    started_ -= took;
  }
  /// The call runs so many statements, of which the span shows the first.
  void note_batch(std::size_t size) { span_.set("db.operation.batch.size", static_cast<std::int64_t>(size)); }
  void note_failure(const DataError& error);

 private:
  StatementMetrics& metrics_;
  tracing::Span span_;
  TimePoint started_ = Clock::now();
};

}  // namespace reeve::resources
