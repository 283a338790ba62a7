// The field tables, which say how each status struct appears in the JSON and in the metrics. Pure functions.
//
// To add a counter: give it a member in its status struct, count it, add one line to that struct's table, and list the
// metric in docs/metrics.md. Keys and metric names that have been released must not change.
#pragma once

#include <string>

#include "server/admin/reports/field_writer.hpp"
#include "server/admin/reports/server_status.hpp"

namespace reeve::admin {

json::object status_json(const ServerStatus& status);
std::string metrics_text(const ServerStatus& status);

// In scheduling_fields.cpp
void self_tuning_fields(FieldWriter& fields, const SelfTuningStatus& status);
void executor_fields(FieldWriter& fields, const ExecutorStatus& executor);
void request_class_fields(FieldWriter& fields, const scheduler::ClassStatus& request_class);
void constraint_fields(FieldWriter& fields, const scheduler::ConstraintStatus& constraint);
void thread_pool_fields(FieldWriter& fields, const ThreadPoolStatus& status);

// In resource_fields.cpp
void shared_resource_fields(FieldWriter& fields, const accounts::Statement& statement);
void data_source_fields(FieldWriter& fields, const resources::DataSourceStatus& source);
void queue_fields(FieldWriter& fields, const QueueStatus& queue);

// In application_fields.cpp
void application_fields(FieldWriter& fields, const ApplicationStatus& application);
void library_fields(FieldWriter& fields, const containers::MappedLibrary& library);

// In telemetry_fields.cpp
void reply_fields(FieldWriter& fields, const metrics::ComponentReplies& replies);
void tracing_fields(FieldWriter& fields, const tracing::TracerStatus& tracer);
void own_metric_fields(FieldWriter& fields, const metrics::OwnMetricsStatus& own);
/// The metrics themselves, which have no key in the JSON.
void add_own_metrics(MetricSet& metrics, const ApplicationStatus& application);

/// The JSON that a table gives for one row.
template <typename Row, typename Table>
json::object json_of(const Row& row, Table table) {
  json::object object;
  FieldWriter fields{object};
  table(fields, row);
  return object;
}

}  // namespace reeve::admin
