// Collects samples and writes them in Prometheus's text format. Not thread-safe.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "server/scheduler/histogram.hpp"

namespace reeve::admin {

enum class MetricType : std::uint8_t {
  counter,
  gauge,
  setting,  ///< a gauge whose samples with equal labels are not added up: the largest counts
  histogram,
};

struct Metric {
  std::string name;
  MetricType type = MetricType::gauge;
  std::string help;
};

/// The labels of one series. A label with an empty value is left out, which means the same to Prometheus.
class Labels {
 public:
  /// `value` may be any bytes. One that is not part of a UTF-8 character is written as \xNN, since a single such byte
  /// would make Prometheus reject the whole text.
  Labels with(std::string_view name, std::string_view value) const;

  /// Such as `a="1",b="2"`.
  const std::string& text() const { return text_; }

 private:
  std::string text_;
};

class MetricSet {
 public:
  /// Prometheus allows each series only once, so a sample whose labels have been seen is merged with the earlier one.
  /// That happens while two versions of an application run side by side.
  void add(Metric metric, const Labels& labels, double value, const scheduler::Histogram& buckets = {});

  std::string text() const;

 private:
  struct Series {
    Labels labels;
    double value = 0;  ///< for a histogram, the sum
    scheduler::Histogram buckets;
  };

  struct Family {
    Metric metric;
    std::map<std::string, Series> series;  ///< by the text of the labels
  };

  std::map<std::string, Family> families_;  ///< by name
};

}  // namespace reeve::admin
