#include "server/resources/messaging/delivery_rules.hpp"

#include <algorithm>
#include <chrono>

#include <fmt/core.h>

namespace reeve::resources {
namespace {

constexpr std::size_t longest_reason = 1000;

// Where no redelivery delay is set, a message is retried at once after its first failures, and then ever more slowly.
constexpr std::uint32_t failures_without_backoff = 2;
constexpr Duration first_backoff = std::chrono::milliseconds{100};
constexpr Duration longest_backoff = std::chrono::seconds{30};

Duration doubled(Duration span, std::uint32_t times, Duration most) {
  for (; times != 0 && span < most; --times) span *= 2;
  return std::min(span, most);
}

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
  return delivery.crashes.is_suspect() ? server_crash_reason : "the limit was lowered";
}

Timing timing_in(const DestinationSettings& settings, Duration delay, WallTime now) {
  Timing timing;
  delay = settings.time_to_deliver.value_or(delay);
  if (delay > Duration::zero()) timing.due = wall_after(now, delay);
  if (settings.time_to_live) timing.expires = wall_after(now, *settings.time_to_live);
  return timing;
}

std::optional<Redelivery> redelivery_after(const DestinationSettings* settings, const Delivery& delivery,
                                           const DeliveryFailure& failure) {
  Redelivery next{.crashes = failure.crash ? after_crash(delivery.crashes, *failure.crash)
                                           : CrashRecord{.excused = delivery.crashes.excused}};
  if (failure.crash.value_or(Blame::guilty) != Blame::guilty) return next;
  if (settings != nullptr && is_past_limit(*settings, delivery.message.delivery_count, next.crashes))
    return std::nullopt;
  next.reason = failure.reason.substr(0, longest_reason);

  const std::uint32_t deliveries = delivery.message.delivery_count;
  const std::uint32_t failures = deliveries > next.crashes.excused ? deliveries - next.crashes.excused : 1;
  const Duration delay = settings != nullptr ? settings->redelivery_delay.value_or(failure.delay) : failure.delay;
  const std::optional<Duration> most = settings != nullptr ? settings->max_redelivery_delay : std::nullopt;
  if (delay > Duration::zero()) {
    next.delay = doubled(delay, failures - 1, std::max(delay, most.value_or(delay)));
  } else if (failures > failures_without_backoff) {
    const Duration backoff =
        doubled(first_backoff, failures - failures_without_backoff - 1, most.value_or(longest_backoff));
    if (failure.keeps_order) {
      // A consumer sits this out even if an operator has removed the message, so it must stay short.
      next.consumer_backoff = std::min<Duration>(backoff, longest_backoff);
    } else {
      next.delay = backoff;
    }
  }
  return next;
}

MessageProperties dead_letter_properties(const DestinationSettings& settings, const std::string& subscription,
                                         const Message& message, std::string_view reason) {
  MessageProperties properties = message.properties;
  properties[failed_in_property] = settings.name;
  properties[failure_property] = reason.substr(0, longest_reason);
  properties.erase(failed_for_property);
  if (!subscription.empty()) properties[failed_for_property] = subscription;
  return properties;
}

std::string dead_letter_warning(const DestinationSettings& settings, const Message& message, bool moved,
                                std::string_view reason) {
  return fmt::format("message {} of {} passed its redelivery limit and was {}: {}", message.id, settings.name,
                     moved ? "moved to " + settings.error_destination : "dropped", reason);
}

std::string expiry_warning(const DestinationSettings& settings, const Message& message) {
  return fmt::format("message {} of {} was dropped: {}", message.id, settings.name, expired_reason);
}

MoveTarget move_target(const Message& message, const std::string& source, const Disposal& disposal) {
  const auto property = [&message](const char* name) {
    const auto found = message.properties.find(name);
    return found != message.properties.end() ? found->second : std::string{};
  };
  const std::string failed_in = property(failed_in_property);
  MoveTarget target{.destination = disposal.to, .properties = message.properties};
  if (disposal.to.empty()) {
    target.destination = failed_in;
    target.subscription = property(failed_for_property);
  }
  if (target.destination.empty()) {
    throw MessagingError{
        MessagingError::Cause::unknown_destination,
        fmt::format("message {} has not failed in another destination, so say where to move it", message.id)};
  }
  if (target.destination == source) {
    throw MessagingError{MessagingError::Cause::unknown_destination,
                         fmt::format("message {} is in {} already", message.id, source)};
  }
  if (target.destination == failed_in) {
    for (const char* name : {failed_in_property, failed_for_property, failure_property}) target.properties.erase(name);
  }
  return target;
}

MessagingError not_a_queue(const std::string& topic) {
  return {MessagingError::Cause::unknown_destination,
          topic + " is a topic, and only a queue's messages can be browsed, moved or purged"};
}

MessagingError not_in_same_store(const MoveTarget& target) {
  return {MessagingError::Cause::unknown_destination,
          fmt::format("there is no queue or topic {} in the same store; both must be distributed, or neither",
                      target.destination)};
}

MessagingError no_subscription(const MoveTarget& target) {
  return {MessagingError::Cause::unknown_destination,
          fmt::format("topic {} has no subscription{}{}, so the message would be lost", target.destination,
                      target.subscription.empty() ? "" : " ", target.subscription)};
}

}  // namespace reeve::resources
