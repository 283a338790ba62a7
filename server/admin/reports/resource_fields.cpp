// The field tables of the shared resources, the data sources and the queues.

#include "server/admin/api/replies.hpp"
#include "server/admin/reports/exhaustion.hpp"
#include "server/admin/reports/status_fields.hpp"

namespace reeve::admin {
namespace {

void lease_fields(FieldWriter& fields, const resources::DataSourceStatus::Holder& holder) {
  fields.plain("holder", holder.label);
  fields.plain("age_ms", milliseconds_of(holder.age));
}

void subscription_fields(FieldWriter& fields, const resources::SubscriptionStatus& subscription) {
  fields.label({"name", "subscription"}, subscription.name);
  fields.plain("durable", subscription.durable);
  fields.gauge("depth", subscription.backlog.depth, "Messages that wait");
}

void consumer_fields(FieldWriter& fields, const containers::ConsumerReport& consumer) {
  const resources::ConsumerStatus& status = consumer.status;
  fields.label({"name", "consumer"}, status.label);
  fields.label("work_manager", consumer.work_manager);
  fields.gauge("paused", status.paused, "1 while it is paused");
  fields.gauge("consuming", status.consuming, "Messages being handled");
  fields.gauge("waiting", status.waiting, "Messages that wait for a thread");
  fields.gauge("limit", status.limit, "Most messages at once");
  fields.plain("limited_by", consumer.limited_by);
  fields.plain("held_back", status.held_back);
  fields.counter("handled", status.handled, "Messages handled");
  fields.counter("failed", status.failed, "Deliveries that failed");
}

void account_fields(FieldWriter& fields, const accounts::AccountStatement& account, bool exhausted) {
  fields.label("application", account.owner.application);
  fields.label("version", account.owner.version != 0 ? std::optional{account.owner.version} : std::nullopt);
  fields.gauge("used", account.used, "How much it holds, in the resource's unit");
  fields.gauge("floor", account.floor, "How much is kept for it");
  fields.setting("available", account.available, "How much more it could take now");
  fields.setting("exhausted", exhausted, "1 while it can take no more");
  fields.counter("refused", account.refused, "Times that it was refused or had to give something back");
}

}  // namespace

void shared_resource_fields(FieldWriter& fields, const accounts::Statement& statement) {
  fields.label({"name", "resource"}, statement.resource.name);
  fields.plain("unit", statement.resource.unit);
  fields.plain("setting", statement.resource.setting);
  fields.setting({"total", "limit"}, statement.total, "How much there is, in the resource's unit");
  fields.gauge("used", statement.used, "How much is in use, in the resource's unit");
  fields.array("accounts", "account", statement.accounts, [&](FieldWriter& row, const auto& account) {
    account_fields(row, account, is_exhausted(statement, account));
  });
}

void data_source_fields(FieldWriter& fields, const resources::DataSourceStatus& source) {
  fields.label({"name", "data_source"}, source.name);
  fields.plain("jndi_names", array_of(source.jndi_names));
  fields.plain("url", source.url);
  fields.state(name_of(source.state), "1 for the state that the data source is in");
  fields.plain("reason", source.reason);
  fields.setting("max_capacity", source.max_capacity, "Most connections that it may have");
  fields.setting("statement_cache_size", source.statement_cache_size, "Most prepared statements on a connection");
  fields.gauge("in_use", source.holders.size(), "Connections that are leased");
  fields.gauge("idle", source.idle, "Connections that are free");
  fields.gauge("waiting", source.waiting, "Callers that wait for a connection");
  fields.array("holders", "", source.holders, lease_fields);
  fields.counter("leases", source.leases, "Connections leased");
  fields.counter("timeouts", source.timeouts, "Waits for a connection that ran out");
  fields.counter("connects", source.connects, "Connections opened");
  fields.counter("failed_connects", source.failed_connects, "Failures to connect");
  fields.counter("failed_statements", source.failed_statements, "Statements that failed");
  fields.counter("shared_statements", source.shared_statements, "Reads that shared a round trip with others");
  fields.histogram("statement_ms", source.statement_times.sum, source.statement_times.buckets,
                   "Time that statements took");
  fields.histogram("lease_wait_ms", source.lease_waits.sum, source.lease_waits.buckets, "Waits for a connection");
  fields.histogram("lease_ms", source.lease_times.sum, source.lease_times.buckets, "Time that connections were held");
}

void queue_fields(FieldWriter& fields, const QueueStatus& queue) {
  const resources::DestinationStatus& status = queue.destination;
  fields.label({"name", "queue"}, status.name);
  fields.plain("jndi_names", array_of(status.jndi_names));
  fields.plain("kind", status.kind == resources::DestinationKind::queue ? "queue" : "topic");
  fields.plain("configured", status.configured);
  fields.plain("subject", status.subject);
  fields.plain("trouble", status.trouble);
  fields.plain("refusal", status.refusal);
  fields.plain("next_redelivery_ms", FieldValue{status.next_redelivery}.in_json);
  fields.gauge("paused", status.paused, "1 while delivery is paused");
  fields.gauge("depth", status.backlog.depth, "Messages that wait");
  fields.gauge("in_flight", status.backlog.in_flight, "Messages being handled");
  fields.gauge("delayed", status.backlog.delayed, "Messages that wait for a delay to pass");
  fields.gauge("bytes", status.backlog.bytes, "Size of the stored messages");
  fields.counter("sent", status.sent, "Messages sent");
  fields.counter("acknowledged", status.acknowledged, "Messages handled");
  fields.counter("redelivered", status.redelivered, "Redeliveries");
  fields.counter("dead", status.dead, "Messages past their redelivery limit");
  fields.counter("expired", status.expired, "Messages past their time to live");
  fields.array("subscriptions", "subscription", status.subscriptions, subscription_fields);
  fields.array("consumers", "consumer", queue.consumers, consumer_fields);
}

}  // namespace reeve::admin
