// The rules that every message store applies in the same way: sizes, quotas, redelivery limits and dead letters. A dead
// letter is a message that has passed its redelivery limit. These are pure functions.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "server/resources/messaging/message.hpp"

namespace reeve::resources {

MessagingError no_such_destination(const std::string& destination);

/// Returns the total size of the messages. Throws MessagingError if one of them is too large.
std::uint64_t checked_size(const DestinationSettings& settings, std::span<const OutgoingMessage> messages);

/// Throws MessagingError if adding `messages` and `bytes` to `backlog` would pass a quota. `subscription` is empty if
/// the backlog is that of the whole destination.
void check_quota(const DestinationSettings& settings, const std::string& subscription, const Backlog& backlog,
                 std::uint64_t messages, std::uint64_t bytes);

bool is_past_limit(const DestinationSettings& settings, std::uint32_t redeliveries);

/// The properties that a dead letter has in its error destination, and the line that is logged about it.
MessageProperties dead_letter_properties(const DestinationSettings& settings, const Message& message,
                                         std::string_view reason);
std::string dead_letter_warning(const DestinationSettings& settings, const Message& message, bool moved,
                                std::string_view reason);

}  // namespace reeve::resources
