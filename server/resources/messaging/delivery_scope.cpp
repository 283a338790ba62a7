#include "server/resources/messaging/delivery_scope.hpp"

#include <cstdint>
#include <string>
#include <utility>

#include "server/tracing/tracer.hpp"

namespace reeve::resources {
namespace {

std::string_view property_of(const Message& message, const char* name) {
  const auto found = message.properties.find(name);
  return found != message.properties.end() ? std::string_view{found->second} : "";
}

}  // namespace

tracing::CarriedContext DeliveryScope::context_of(const Recipient& recipient, const Message& message) {
  tracing::CarriedContext carried = tracing::decode_context(message.context);
  // Other NATS clients put the W3C's headers on a message, and those arrive as properties.
  if (!carried.trace) {
    carried.trace = parse_trace_headers(property_of(message, "traceparent"), property_of(message, "tracestate"));
  }
  if (recipient.tracer != nullptr) carried.trace = recipient.tracer->join(std::move(carried.trace));
  return carried;
}

DeliveryScope::DeliveryScope(const Recipient& recipient, const Message& message, const threads::Task& task,
                             ConsumerHold hold)
    : carried_(context_of(recipient, message)), span_(parent_, tracing::SpanKind::consumer, recipient.application) {
  if (!span_.is_recorded()) return;
  describe_messaging(span_, "process", recipient.destination);
  span_.set("messaging.message.id", message.id)
      .set("messaging.consumer.group.name", recipient.consumer)
      .set("reeve.delivery_count", std::int64_t{message.delivery_count})
      .set("reeve.work_manager", CallScope::current_work_manager());

  // Only the first delivery has waited since the message was sent.
  if (!carried_.sent || message.delivery_count != 1) return;
  tracing::QueueWait wait{recipient.application, recipient.destination, wall_now() - *carried_.sent,
                          task.held_by.limit_name(), task.held_by.constraint};
  const bool was_held_longer_by_consumer = hold.at - *carried_.sent > task.queue_wait;
  if (hold.at > *carried_.sent && (wait.limit.empty() || was_held_longer_by_consumer)) {
    wait.limit = hold.limit;
    wait.constraint = {};
  }
  tracing::record_queue_wait(parent_, wait);
}

void describe_messaging(tracing::Span& span, std::string_view operation, std::string_view destination) {
  span.set_name(std::string{operation}.append(" ").append(destination))
      .set("messaging.system", "reeve")
      .set("messaging.operation.name", operation)
      .set("messaging.operation.type", operation)
      .set("messaging.destination.name", destination);
}

}  // namespace reeve::resources
