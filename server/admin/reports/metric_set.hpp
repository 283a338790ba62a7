// Collects samples and writes them in Prometheus's text format. Not thread-safe.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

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

/// A histogram's buckets.
struct Buckets {
  /// In seconds.
  Buckets(const scheduler::Histogram& times);
  Buckets(std::vector<double> upper_bounds = {}, std::vector<std::uint64_t> in_each = {})
      : bounds(std::move(upper_bounds)), counts(std::move(in_each)) {}

  std::vector<double> bounds;
  std::vector<std::uint64_t> counts;  ///< of the values up to each bound and above the one before, and then of the rest
};

class MetricSet {
 public:
  /// Prometheus allows each series only once, so a sample whose labels have been seen is merged with the earlier one.
  /// That happens while two versions of an application run side by side.
  void add(Metric metric, const Labels& labels, double value, const Buckets& buckets = {});

  std::string text() const;

 private:
  struct Series {
    Labels labels;
    double value = 0;  ///< for a histogram, the sum
    Buckets buckets;   ///< empty unless it is a histogram
  };

  struct Family {
    Metric metric;
    bool has_mixed_types = false;          ///< as when one application's gauge has the name of another's histogram
    std::map<std::string, Series> series;  ///< by the text of the labels
  };

  std::map<std::string, Family> families_;  ///< by name
};

}  // namespace reeve::admin
