#include "server/admin/reports/metric_set.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include <boost/locale/utf.hpp>
#include <fmt/format.h>

namespace reeve::admin {
namespace {

using scheduler::Histogram;

void append_label_value(std::string& text, std::string_view value) {
  namespace utf = boost::locale::utf;
  while (!value.empty()) {
    const char* end = value.data();
    const utf::code_point character = utf::utf_traits<char>::decode(end, value.data() + value.size());
    const bool is_valid = character != utf::illegal && character != utf::incomplete;
    const std::size_t length = is_valid ? static_cast<std::size_t>(end - value.data()) : 1;
    if (!is_valid) {
      text += fmt::format(R"(\\x{:02x})", static_cast<unsigned char>(value.front()));
    } else if (character == '\n') {
      text += "\\n";
    } else {
      if (character == '\\' || character == '"') text += '\\';
      text += value.substr(0, length);
    }
    value.remove_prefix(length);
  }
}

void write_sample(std::string& text, std::string_view name, const Labels& labels, double value) {
  const std::string braced = labels.text().empty() ? "" : "{" + labels.text() + "}";
  fmt::format_to(std::back_inserter(text), "{}{} {:.15g}\n", name, braced, value);
}

/// In Prometheus a bucket also counts all the buckets below it.
void write_histogram(std::string& text, const std::string& name, const Labels& labels, double sum,
                     const Buckets& buckets) {
  double count = 0;
  for (std::size_t bucket = 0; bucket < buckets.counts.size(); ++bucket) {
    count += static_cast<double>(buckets.counts.at(bucket));
    const std::string bound = bucket == buckets.bounds.size() ? "+Inf" : fmt::format("{}", buckets.bounds.at(bucket));
    write_sample(text, name + "_bucket", labels.with("le", bound), count);
  }
  write_sample(text, name + "_sum", labels, sum);
  write_sample(text, name + "_count", labels, count);
}

std::string_view prometheus_type(MetricType type) {
  if (type == MetricType::histogram) return "histogram";
  return type == MetricType::counter ? "counter" : "gauge";
}

}  // namespace

Labels Labels::with(std::string_view name, std::string_view value) const {
  Labels more = *this;
  if (value.empty()) return more;
  more.text_.append(text_.empty() ? "" : ",").append(name).append("=\"");
  append_label_value(more.text_, value);
  more.text_ += '"';
  return more;
}

Buckets::Buckets(const Histogram& times) : counts(times.counts.begin(), times.counts.end()) {
  for (std::size_t bucket = 0; bucket + 1 < counts.size(); ++bucket)
    bounds.push_back(to_seconds(Histogram::bound(bucket)));
}

void MetricSet::add(Metric metric, const Labels& labels, double value, const Buckets& buckets) {
  Family& family = families_[metric.name];
  if (family.series.empty()) {
    family.metric = std::move(metric);
  } else if (metric.type != family.metric.type) {
    family.has_mixed_types = true;
  }
  Series& series = family.series[labels.text()];
  series.labels = labels;
  series.value = family.metric.type == MetricType::setting ? std::max(series.value, value) : series.value + value;
  series.buckets.bounds = buckets.bounds;
  series.buckets.counts.resize(buckets.counts.size());
  for (std::size_t bucket = 0; bucket < buckets.counts.size(); ++bucket) {
    series.buckets.counts.at(bucket) += buckets.counts.at(bucket);
  }
}

std::string MetricSet::text() const {
  std::string text;
  for (const auto& [name, family] : families_) {
    text += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, family.metric.help,
                        family.has_mixed_types ? "untyped" : prometheus_type(family.metric.type));
    for (const auto& [key, series] : family.series) {
      if (!series.buckets.counts.empty()) {
        write_histogram(text, name, series.labels, series.value, series.buckets);
      } else {
        write_sample(text, name, series.labels, series.value);
      }
    }
  }
  return text;
}

}  // namespace reeve::admin
