// The field tables of the replies, the tracer and the applications' own metrics.

#include <string>
#include <utility>

#include "server/admin/reports/status_fields.hpp"

namespace reeve::admin {
namespace {

void reply_status_fields(FieldWriter& fields, const std::pair<const int, std::uint64_t>& counted) {
  fields.label("status", std::to_string(counted.first));
  fields.counter({"count", "replies"}, counted.second, "Replies");
}

MetricType metric_type_of(metrics::OwnMetricKind kind) {
  if (kind == metrics::OwnMetricKind::counter) return MetricType::counter;
  return kind == metrics::OwnMetricKind::gauge ? MetricType::gauge : MetricType::histogram;
}

}  // namespace

void reply_fields(FieldWriter& fields, const metrics::ComponentReplies& replies) {
  fields.label("application", replies.application);
  fields.label("component", replies.component);
  fields.histogram({"duration_ms", "reply_duration_ms"}, replies.durations.sum, replies.durations.buckets,
                   "Time from a request's head to the end of its reply");
  fields.array("statuses", "http", replies.by_status, reply_status_fields);
}

void tracing_fields(FieldWriter& fields, const tracing::TracerStatus& tracer) {
  fields.state(!tracer.is_on ? "off" : tracer.failure.empty() ? "on" : "failing", "1 for the state that tracing is in");
  fields.plain("reason", tracer.failure);
  fields.gauge("queued_spans", tracer.queued, "Spans that wait for the collector");
  fields.counter("exported_spans", tracer.exported, "Spans that the collector has taken");
  fields.counter("dropped_spans", tracer.dropped, "Spans that were dropped");
  fields.counter("failed_exports", tracer.failed_exports, "Requests to the collector that failed");
}

void own_metric_fields(FieldWriter& fields, const metrics::OwnMetricsStatus& own) {
  fields.gauge("own_metrics", own.metrics.size(), "Counters, gauges and histograms of its own");
  fields.counter("dropped_metric_updates", own.dropped, "Updates of metrics that it had no room for");
}

void add_own_metrics(MetricSet& metrics, const ApplicationStatus& application) {
  const Labels labels = Labels{}.with("application", application.manifest.name);
  for (const metrics::OwnMetric& own : application.own_metrics.metrics) {
    const MetricType type = metric_type_of(own.kind);
    metrics.add({own.name + (type == MetricType::counter ? "_total" : ""), type, "An application's own metric."},
                labels, own.value, Buckets{own.bounds, own.counts});
  }
}

}  // namespace reeve::admin
