// The counters, gauges and histograms that applications keep through the SDK. Thread-safe. Each application has a mutex
// of its own, under which no other lock is taken.
//
// An application's metrics last as long as any version of it is loaded, so counters and histograms go on through a
// redeploy or a crash. A gauge describes one version, and ends with it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "server/support/mutex.hpp"

namespace reeve::metrics {

inline constexpr std::size_t most_own_metrics = 1000;
inline constexpr std::size_t longest_metric_name = 128;
inline constexpr std::size_t most_histogram_bounds = 32;

enum class OwnMetricKind : std::uint8_t { counter, gauge, histogram };

std::string_view name_of(OwnMetricKind kind);

struct OwnMetric {
  std::string name;  ///< a counter's is without "_total"
  OwnMetricKind kind = OwnMetricKind::counter;
  double value = 0;  ///< for a histogram, the sum
  std::vector<double> bounds;
  std::vector<std::uint64_t> counts;  ///< of the values up to each bound and above the one before, and then of the rest
};

struct OwnMetricsStatus {
  std::vector<OwnMetric> metrics;  ///< sorted by name
  std::uint64_t dropped = 0;       ///< updates of new metrics for which there was no room
};

/// One version's access to its application's metrics.
class OwnMetrics {
 public:
  struct Update {
    OwnMetricKind kind = OwnMetricKind::counter;
    std::string_view name;
    double value = 0;
    bool replaces = false;           ///< sets a gauge, instead of adding to it
    std::span<const double> bounds;  ///< of a histogram; none for the default ones
  };

  ~OwnMetrics();
  OwnMetrics(const OwnMetrics&) = delete;
  OwnMetrics& operator=(const OwnMetrics&) = delete;

  /// Returns false if the metric is new and there is no room for it. Throws std::invalid_argument for a bad name, value
  /// or bounds, and if this version has used the name for another kind of metric or with other bounds.
  bool update(Update update);

 private:
  friend class OwnMetricsRegistry;
  struct Table;

  explicit OwnMetrics(std::shared_ptr<Table> table);

  const std::shared_ptr<Table> table_;
  const std::uint64_t generation_;  ///< a version that is loaded later has a higher one
};

class OwnMetricsRegistry {
 public:
  /// For a version that is being loaded.
  OwnMetrics open(const std::string& application) EXCLUDES(mutex_);

  OwnMetricsStatus status_of(const std::string& application) const EXCLUDES(mutex_);

 private:
  mutable Mutex mutex_;
  std::map<std::string, std::weak_ptr<OwnMetrics::Table>> tables_ GUARDED_BY(mutex_);
};

}  // namespace reeve::metrics
