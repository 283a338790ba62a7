// Turns one declaration of a field into both a key of the status JSON and a Prometheus metric. Not thread-safe.
//
// A field table is a function with one line for each field of a status struct:
//
//   void http_fields(FieldWriter& fields, const http::Counters& http) {
//     fields.counter("requests", http.requests, "Requests read");
//   }
//
// Written with `fields.object("http", "http", counters, http_fields)`, that line gives {"http": {"requests": 7}} and
// `reeve_http_requests_total 7`. The value is an ordinary expression, so the compiler checks it.
#pragma once

#include <concepts>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <boost/json/array.hpp>
#include <boost/json/object.hpp>
#include <boost/json/value.hpp>

#include "server/admin/reports/metric_set.hpp"
#include "server/support/clock.hpp"

namespace reeve::admin {

namespace json = boost::json;

/// A field's JSON key, and the end of its metric's name (for a label, the label's name). Usually they are the same.
/// In a metric's name, "_ms" at the end becomes "_seconds", and a counter gets "_total".
struct FieldName {
  FieldName(const char* both) : key(both), metric(both) {}
  FieldName(const char* json_key, const char* metric_ending) : key(json_key), metric(metric_ending) {}

  std::string_view key;
  std::string_view metric;
};

/// A field's value. A time is in milliseconds in JSON and in seconds as a metric. An empty optional is null in JSON
/// and has no sample.
struct FieldValue {
  template <typename Number>
    requires std::integral<Number> || std::floating_point<Number>
  FieldValue(Number number) : in_json(number), sample(static_cast<double>(number)) {}
  FieldValue(Duration span);
  template <typename Value>
  FieldValue(const std::optional<Value>& value) {
    if (value) *this = FieldValue{*value};
  }

  json::value in_json;
  std::optional<double> sample;
};

/// In milliseconds, rounded to a microsecond.
double milliseconds_of(Duration span);

class FieldWriter {
 public:
  /// `metrics` is null if only the JSON is wanted.
  explicit FieldWriter(json::object& object, MetricSet* metrics = nullptr) : object_(object), metrics_(metrics) {}

  /// A field that has no metric.
  template <typename Value>
  void plain(std::string_view key, Value&& value) {
    object_[key] = std::forward<Value>(value);
  }

  /// A field that also labels the metrics of this row and of the rows within it. Labels come before those metrics.
  void label(FieldName name, std::string_view value);
  void label(FieldName name, std::optional<int> value);
  /// A label that is no field of the JSON.
  void metric_label(std::string_view name, std::string_view value);

  void counter(FieldName name, const FieldValue& value, std::string_view help);
  void gauge(FieldName name, const FieldValue& value, std::string_view help);
  /// A gauge that must not be added up where two rows have the same labels, such as a limit.
  void setting(FieldName name, const FieldValue& value, std::string_view help);
  /// The field "state". Its metric counts the rows that are in each state.
  void state(std::string_view state, std::string_view help);
  /// The JSON has only the sum.
  void histogram(FieldName name, Duration sum, const scheduler::Histogram& buckets, std::string_view help);

  /// A nested object, which `table` fills. The names of its metrics start with "reeve_PREFIX_".
  template <typename Row, typename Table>
  void object(std::string_view key, std::string_view prefix, const Row& row, Table table) {
    FieldWriter inner = nested(object_[key].emplace_object(), key, prefix);
    table(inner, row);
  }

  /// The same, for an array with an object for each row.
  template <typename Rows, typename Table>
  void array(std::string_view key, std::string_view prefix, const Rows& rows, Table table) {
    json::array& objects = object_[key].emplace_array();
    for (const auto& row : rows) {
      FieldWriter inner = nested(objects.emplace_back(json::object{}).get_object(), key, prefix);
      table(inner, row);
    }
  }

 private:
  FieldWriter nested(json::object& object, std::string_view key, std::string_view prefix);
  void write(MetricType type, FieldName name, const FieldValue& value, std::string_view help,
             const Buckets& buckets = {});
  Metric metric_for(MetricType type, FieldName name, std::string_view help) const;

  json::object& object_;
  MetricSet* metrics_;
  std::string path_;  ///< the keys that lead to this object, such as "queues.consumers"
  std::string_view prefix_;
  Labels labels_;
  bool labels_are_used_ = false;
};

}  // namespace reeve::admin
