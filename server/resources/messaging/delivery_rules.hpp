// What every store decides alike: sizes, quotas, limits, and what a dead message carries. Pure functions.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "server/resources/messaging/message.hpp"

namespace reeve::resources {

MessagingError no_such_destination(const std::string& destination);

/// The size of them all. Throws MessagingError if one is too large.
std::uint64_t checked_size(const DestinationSettings& settings, std::span<const OutgoingMessage> messages);

/// Throws MessagingError if so many more would not fit. `subscription` is empty for the destination as a whole.
void check_quota(const DestinationSettings& settings, const std::string& subscription, const Backlog& backlog,
                 std::uint64_t messages, std::uint64_t bytes);

bool is_past_limit(const DestinationSettings& settings, std::uint32_t redeliveries);

/// For a message that has passed the limit of `settings`: its properties from now on, and the line for the log.
MessageProperties dead_letter_properties(const DestinationSettings& settings, const Message& message,
                                         std::string_view reason);
std::string dead_letter_warning(const DestinationSettings& settings, const Message& message, bool moved,
                                std::string_view reason);

}  // namespace reeve::resources
