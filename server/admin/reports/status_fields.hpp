// Which value of the status report becomes which metric.
#pragma once

#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

namespace reeve::admin {

enum class MetricType : std::uint8_t {
  counter,
  gauge,
  setting,    ///< a gauge that is not added up where rows have the same labels
  state,      ///< a text, given as the label `state` on a count of the rows that have it
  histogram,  ///< a sum, whose buckets the row has under the same key in `histograms`
};

/// A key that ends in "_ms" is given in seconds.
struct Metric {
  MetricType type;
  std::string_view key;
  std::string_view name;
  std::string_view help;
};

struct MetricSection {
  std::string_view path;  ///< of an object or an array of them; "a.b" is the b of each a
  std::string_view prefix;
  /// Each label and its key. "^key" is the outer row's, and "#" is the row's position.
  std::vector<std::pair<std::string_view, std::string_view>> labels;
  std::vector<Metric> metrics;
};

const std::vector<MetricSection>& metric_sections();

}  // namespace reeve::admin
