// The rules that every message store applies in the same way: sizes, quotas, redelivery limits and dead letters. A dead
// letter is a message that has passed its redelivery limit. These are pure functions.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "server/resources/messaging/message_store.hpp"

namespace reeve::resources {

MessagingError no_such_destination(const std::string& destination);

/// Returns the total size of the messages. Throws MessagingError if one of them is too large.
std::uint64_t checked_size(const DestinationSettings& settings, std::span<const OutgoingMessage> messages);

/// Throws MessagingError if adding `messages` and `bytes` to `backlog` would pass a quota. `subscription` is empty if
/// the backlog is that of the whole destination.
void check_quota(const DestinationSettings& settings, const std::string& subscription, const Backlog& backlog,
                 std::uint64_t messages, std::uint64_t bytes);

/// For a delivery that has just been taken. Returns why the message is a dead letter instead, if it is one.
std::optional<std::string_view> reason_not_to_deliver(const DestinationSettings& settings, const Delivery& delivery);

struct Redelivery {
  Duration delay{};
  CrashRecord crashes;
};

/// Returns nothing if the failure makes the message a dead letter. `settings` is null for a destination that is no
/// longer configured, which has no limit.
std::optional<Redelivery> redelivery_after(const DestinationSettings* settings, const Delivery& delivery,
                                           const DeliveryFailure& failure);

/// The properties that a dead letter has in its error destination, and the line that is logged about it.
MessageProperties dead_letter_properties(const DestinationSettings& settings, const Message& message,
                                         std::string_view reason);
std::string dead_letter_warning(const DestinationSettings& settings, const Message& message, bool moved,
                                std::string_view reason);

}  // namespace reeve::resources
