#include "server/admin/reports/metric_set.hpp"

#include <algorithm>
#include <iterator>
#include <map>

#include <boost/json/serialize.hpp>
#include <fmt/format.h>

#include "server/admin/reports/status_fields.hpp"
#include "server/scheduler/histogram.hpp"

namespace reeve::admin {
namespace {

using scheduler::Histogram;

struct LabelledRow {
  const json::object* values;
  std::string labels;  ///< each with a comma before it
};

struct Series {
  double value = 0;
  Histogram histogram;
};

std::string label_text(std::string_view name, const json::value* value) {
  if (value == nullptr || value->is_null() || *value == "") return {};
  std::string text = fmt::format(",{}=\"", name);
  for (const char character : value->is_string() ? std::string{value->get_string()} : json::serialize(*value)) {
    if (character == '\\' || character == '"' || character == '\n') text += '\\';
    text += character == '\n' ? 'n' : character;
  }
  return text + '"';
}

std::vector<const json::object*> objects_in(const json::value& value) {
  if (value.is_object()) return {&value.get_object()};
  std::vector<const json::object*> objects;
  for (const json::value& each : value.as_array()) objects.push_back(&each.as_object());
  return objects;
}

std::vector<LabelledRow> rows_of(const MetricSection& section, const json::object& status) {
  const std::size_t dot = section.path.find('.');
  const bool is_nested = dot != std::string_view::npos;
  std::vector<LabelledRow> rows;
  for (const json::object* outer :
       is_nested ? objects_in(status.at(section.path.substr(0, dot))) : std::vector{&status}) {
    for (const json::object* row : objects_in(outer->at(is_nested ? section.path.substr(dot + 1) : section.path))) {
      const json::value position(rows.size());
      std::string labels;
      for (const auto& [name, key] : section.labels) {
        const json::value* value = key.starts_with('^') ? outer->if_contains(key.substr(1)) : row->if_contains(key);
        labels += label_text(name, key == "#" ? &position : value);
      }
      rows.push_back({row, std::move(labels)});
    }
  }
  return rows;
}

/// Rows may have the same labels, as a class has in two versions of an application. A series may be given only once.
std::map<std::string, Series> series_of(const Metric& metric, const std::vector<LabelledRow>& rows) {
  std::map<std::string, Series> all;
  for (const auto& [row, labels] : rows) {
    const json::value* value = row->if_contains(metric.key);
    if (value == nullptr || value->is_null()) continue;
    if (metric.type == MetricType::state) {
      all[labels + label_text("state", value)].value += 1;
      continue;
    }
    double number = value->is_bool() ? static_cast<double>(value->get_bool()) : value->to_number<double>();
    if (metric.key.ends_with("_ms")) number /= 1000;
    Series& series = all[labels];
    series.value = metric.type == MetricType::setting ? std::max(series.value, number) : series.value + number;
    if (metric.type != MetricType::histogram) continue;
    const json::array& counts = row->at("histograms").at(metric.key).as_array();
    for (std::size_t bucket = 0; bucket < counts.size(); ++bucket) {
      series.histogram.counts.at(bucket) += counts[bucket].to_number<std::uint64_t>();
    }
  }
  return all;
}

void write_sample(std::string& text, std::string_view name, std::string_view labels, double value) {
  const std::string braced = labels.empty() ? "" : fmt::format("{{{}}}", labels.substr(1));
  fmt::format_to(std::back_inserter(text), "{}{} {:.15g}\n", name, braced, value);
}

void write_histogram(std::string& text, const std::string& name, const std::string& labels, const Series& series) {
  double so_far = 0;
  for (std::size_t bucket = 0; bucket < series.histogram.counts.size(); ++bucket) {
    so_far += static_cast<double>(series.histogram.counts.at(bucket));
    const bool is_last = bucket == Histogram::bounds_in_microseconds.size();
    const std::string bound = is_last ? "+Inf" : fmt::format("{:g}", to_seconds(Histogram::bound(bucket)));
    write_sample(text, name + "_bucket", fmt::format(R"({},le="{}")", labels, bound), so_far);
  }
  write_sample(text, name + "_sum", labels, series.value);
  write_sample(text, name + "_count", labels, so_far);
}

void write_metric(std::string& text, const MetricSection& section, const Metric& metric,
                  const std::vector<LabelledRow>& rows) {
  const std::map<std::string, Series> all = series_of(metric, rows);
  if (all.empty()) return;
  const std::string name = fmt::format("reeve_{}_{}", section.prefix, metric.name);
  const std::string_view unless_histogram = metric.type == MetricType::counter ? "counter" : "gauge";
  const bool is_histogram = metric.type == MetricType::histogram;
  text += fmt::format("# HELP {0} {1} (status: {2}.{3}).\n# TYPE {0} {4}\n", name, metric.help, section.path,
                      metric.key, is_histogram ? "histogram" : unless_histogram);
  for (const auto& [labels, series] : all) {
    is_histogram ? write_histogram(text, name, labels, series) : write_sample(text, name, labels, series.value);
  }
}

}  // namespace

std::string metrics_text(const json::object& status) {
  std::string text = "# HELP reeve_build_info The server's name and release.\n# TYPE reeve_build_info gauge\n";
  const json::value& server = status.at("server");
  write_sample(text, "reeve_build_info",
               label_text("server", &server.at("name")) + label_text("version", &server.at("version")), 1);
  for (const MetricSection& section : metric_sections()) {
    const std::vector<LabelledRow> rows = rows_of(section, status);
    for (const Metric& metric : section.metrics) write_metric(text, section, metric, rows);
  }
  return text;
}

}  // namespace reeve::admin
