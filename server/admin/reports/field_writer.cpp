#include "server/admin/reports/field_writer.hpp"

#include <cmath>

#include <fmt/format.h>

#include "server/support/errors.hpp"

namespace reeve::admin {

double milliseconds_of(Duration span) { return std::round(to_milliseconds(span) * 1000) / 1000; }

FieldValue::FieldValue(Duration span) : in_json(milliseconds_of(span)), sample(milliseconds_of(span) / 1000) {}

void FieldWriter::label(FieldName name, std::string_view value) {
  object_[name.key] = value;
  metric_label(name.metric, value);
}

void FieldWriter::label(FieldName name, std::optional<int> value) {
  object_[name.key] = FieldValue{value}.in_json;
  metric_label(name.metric, value ? std::to_string(*value) : "");
}

void FieldWriter::metric_label(std::string_view name, std::string_view value) {
  REEVE_INVARIANT(!labels_are_used_);
  if (metrics_ != nullptr) labels_ = labels_.with(name, value);
}

void FieldWriter::counter(FieldName name, const FieldValue& value, std::string_view help) {
  write(MetricType::counter, name, value, help);
}

void FieldWriter::gauge(FieldName name, const FieldValue& value, std::string_view help) {
  write(MetricType::gauge, name, value, help);
}

void FieldWriter::setting(FieldName name, const FieldValue& value, std::string_view help) {
  write(MetricType::setting, name, value, help);
}

void FieldWriter::histogram(FieldName name, Duration sum, const scheduler::Histogram& buckets, std::string_view help) {
  write(MetricType::histogram, name, sum, help, buckets);
}

void FieldWriter::state(std::string_view state, std::string_view help) {
  object_["state"] = state;
  labels_are_used_ = true;
  if (metrics_ != nullptr) metrics_->add(metric_for(MetricType::gauge, "state", help), labels_.with("state", state), 1);
}

FieldWriter FieldWriter::nested(json::object& object, std::string_view key, std::string_view prefix) {
  labels_are_used_ = true;
  FieldWriter inner{object, metrics_};
  inner.path_ = path_.empty() ? std::string{key} : fmt::format("{}.{}", path_, key);
  inner.prefix_ = prefix;
  inner.labels_ = labels_;
  return inner;
}

void FieldWriter::write(MetricType type, FieldName name, const FieldValue& value, std::string_view help,
                        const Buckets& buckets) {
  object_[name.key] = value.in_json;
  labels_are_used_ = true;
  if (metrics_ != nullptr && value.sample) metrics_->add(metric_for(type, name, help), labels_, *value.sample, buckets);
}

Metric FieldWriter::metric_for(MetricType type, FieldName name, std::string_view help) const {
  constexpr std::string_view milliseconds = "_ms";
  std::string ending{name.metric};
  if (ending.ends_with(milliseconds)) ending.replace(ending.size() - milliseconds.size(), ending.size(), "_seconds");
  if (type == MetricType::counter) ending += "_total";
  return {fmt::format("reeve_{}_{}", prefix_, ending), type, fmt::format("{} (status: {}.{}).", help, path_, name.key)};
}

}  // namespace reeve::admin
