#include "server/resources/messaging/delivery_rules.hpp"

#include <fmt/core.h>

#include "server/resources/messaging/message_tables.hpp"

namespace reeve::resources {
namespace {

bool is_past_limit(const DestinationSettings& settings, std::uint32_t ended_deliveries, const CrashRecord& crashes) {
  return settings.redelivery_limit && ended_deliveries > std::uint64_t{*settings.redelivery_limit} + crashes.excused;
}

}  // namespace

MessagingError no_such_destination(const std::string& destination) {
  return {MessagingError::Cause::unknown_destination, "there is no queue or topic " + destination};
}

std::uint64_t checked_size(const DestinationSettings& settings, std::span<const OutgoingMessage> messages) {
  std::uint64_t bytes = 0;
  for (const auto& message : messages) {
    const std::uint64_t size = size_of(message.body, message.properties);
    if (size > settings.max_message_size) {
      throw MessagingError{MessagingError::Cause::too_large,
                           fmt::format("a message of {} bytes is larger than the maximum of {} for {}", size,
                                       settings.max_message_size, settings.name)};
    }
    bytes += size;
  }
  return bytes;
}

void check_quota(const DestinationSettings& settings, const std::string& subscription, const Backlog& backlog,
                 std::uint64_t messages, std::uint64_t bytes) {
  const auto check = [&](std::optional<std::uint64_t> quota, std::uint64_t held, std::uint64_t more, const char* unit) {
    if (!quota || held + more <= *quota) return;
    const std::string part = subscription.empty() ? "" : fmt::format("subscription {} of ", subscription);
    throw MessagingError{MessagingError::Cause::quota,
                         fmt::format("{}{} {} is full: it holds {} {}, and {} more would pass its quota of {}", part,
                                     settings.kind == DestinationKind::queue ? "queue" : "topic", settings.name, held,
                                     unit, more, *quota)};
  };
  check(settings.max_messages, backlog.messages(), messages, "messages");
  check(settings.max_bytes, backlog.bytes, bytes, "bytes");
}

std::optional<std::string_view> reason_not_to_deliver(const DestinationSettings& settings, const Delivery& delivery) {
  if (!is_past_limit(settings, delivery.message.delivery_count - 1, delivery.crashes)) return std::nullopt;
  return delivery.crashes.is_suspect() ? "the server crashed while it was being handled" : "the limit was lowered";
}

std::optional<Redelivery> redelivery_after(const DestinationSettings* settings, const Delivery& delivery,
                                           const DeliveryFailure& failure) {
  Redelivery next{.crashes = failure.crash ? after_crash(delivery.crashes, *failure.crash)
                                           : CrashRecord{.excused = delivery.crashes.excused}};
  if (failure.crash.value_or(Blame::guilty) != Blame::guilty) return next;
  if (settings != nullptr && is_past_limit(*settings, delivery.message.delivery_count, next.crashes))
    return std::nullopt;
  next.delay = settings != nullptr ? settings->redelivery_delay.value_or(failure.delay) : failure.delay;
  return next;
}

MessageProperties dead_letter_properties(const DestinationSettings& settings, const Message& message,
                                         std::string_view reason) {
  MessageProperties properties = message.properties;
  properties["reeve.failed-in"] = settings.name;
  properties["reeve.failure"] = reason.substr(0, 1000);
  return properties;
}

std::string dead_letter_warning(const DestinationSettings& settings, const Message& message, bool moved,
                                std::string_view reason) {
  return fmt::format("message {} of {} passed its redelivery limit and was {}: {}", message.id, settings.name,
                     moved ? "moved to " + settings.error_destination : "dropped", reason);
}

}  // namespace reeve::resources
