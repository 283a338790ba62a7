// The application's own metrics, which the server adds to /metrics with the label `application`.
//
//   reeve::counter("documents_saved").add();
//
// These objects hold only a name, so they may be made anywhere and used from any thread. A name is a letter and up to
// 127 letters, digits or '_'. An update throws Error for a bad name or value, or if the name is in use for another kind
// of metric. An application may have 1,000 metrics: updates of further ones are dropped.
#pragma once

#include <bit>
#include <chrono>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <reeve/detail/boundary.hpp>

namespace reeve::inline v1 {

namespace detail {

inline void update_metric(reeve_metric_update update, std::string_view name, double value,
                          std::span<const double> bounds = {}) {
  std::string packed_bounds;
  for (const double bound : bounds) wire::append(packed_bounds, std::bit_cast<wire::Number>(bound));
  call_server(REEVE_UPDATE_METRIC, update, name, std::bit_cast<wire::Number>(value), packed_bounds);
}

}  // namespace detail

/// A number that only grows. It is exported as NAME_total.
class Counter {
 public:
  explicit Counter(std::string name) : name_(std::move(name)) {}

  void add(double amount = 1) const { detail::update_metric(REEVE_COUNTER_ADD, name_, amount); }

 private:
  std::string name_;
};

/// A number that goes up and down. Each version of the application starts it at 0.
class Gauge {
 public:
  explicit Gauge(std::string name) : name_(std::move(name)) {}

  void set(double value) const { detail::update_metric(REEVE_GAUGE_SET, name_, value); }
  void add(double change = 1) const { detail::update_metric(REEVE_GAUGE_ADD, name_, change); }

 private:
  std::string name_;
};

/// Counts how many values were at most each of its bounds.
class Histogram {
 public:
  /// Up to 32 rising bounds. Without any they run from 0.005 to 10, which suits durations in seconds.
  explicit Histogram(std::string name, std::vector<double> bounds = {})
      : name_(std::move(name)), bounds_(std::move(bounds)) {}

  void observe(double value) const { detail::update_metric(REEVE_HISTOGRAM_OBSERVE, name_, value, bounds_); }
  /// In seconds.
  void observe(std::chrono::duration<double> span) const { observe(span.count()); }

 private:
  std::string name_;
  std::vector<double> bounds_;
};

inline Counter counter(std::string name) { return Counter{std::move(name)}; }
inline Gauge gauge(std::string name) { return Gauge{std::move(name)}; }
inline Histogram histogram(std::string name, std::vector<double> bounds = {}) {
  return Histogram{std::move(name), std::move(bounds)};
}

}  // namespace reeve::inline v1
