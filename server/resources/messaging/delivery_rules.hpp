// The rules that every message store applies in the same way: sizes, quotas, delays, expiry, redelivery limits and dead
// letters. A dead letter is a message that has passed its redelivery limit, or that has been redirected because it has
// expired. These are pure functions.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "server/resources/messaging/message_store.hpp"

namespace reeve::resources {

// The properties of a dead letter.
inline constexpr const char* failed_in_property = "reeve.failed-in";
inline constexpr const char* failed_for_property = "reeve.failed-for";  ///< the subscription, on a topic
inline constexpr const char* failure_property = "reeve.failure";

inline constexpr std::string_view expired_reason = "its time to live passed";
inline constexpr std::string_view server_crash_reason = "the server crashed while it was being handled";

MessagingError no_such_destination(const std::string& destination);

/// Returns the total size of the messages. Throws MessagingError if one of them is too large.
std::uint64_t checked_size(const DestinationSettings& settings, std::span<const OutgoingMessage> messages);

/// Throws MessagingError if adding `messages` and `bytes` to `backlog` would pass a quota. `subscription` is empty if
/// the backlog is that of the whole destination.
void check_quota(const DestinationSettings& settings, const std::string& subscription, const Backlog& backlog,
                 std::uint64_t messages, std::uint64_t bytes);

/// For a delivery that has just been taken. Returns why the message is a dead letter instead, if it is one.
std::optional<std::string_view> reason_not_to_deliver(const DestinationSettings& settings, const Delivery& delivery);

/// When a message that enters a destination can be delivered, and until when.
struct Timing {
  std::optional<WallTime> due;  ///< empty for at once
  std::optional<WallTime> expires;
};

/// `delay` is the one that the sender asks for.
Timing timing_in(const DestinationSettings& settings, Duration delay, WallTime now);

struct Redelivery {
  Duration delay{};  ///< of the message, which later ones overtake meanwhile
  CrashRecord crashes;
  Duration consumer_backoff{};  ///< takes the place of the delay where the message must keep its place
  std::string reason;           ///< empty if the failure was not the message's fault
};

/// Returns nothing if the failure makes the message a dead letter. `settings` is null for a destination that is no
/// longer configured, which has no limit.
std::optional<Redelivery> redelivery_after(const DestinationSettings* settings, const Delivery& delivery,
                                           const DeliveryFailure& failure);

/// The properties that a dead letter has in its error destination. `subscription` is empty for a queue.
MessageProperties dead_letter_properties(const DestinationSettings& settings, const std::string& subscription,
                                         const Message& message, std::string_view reason);
/// The line that is logged about a dead letter.
std::string dead_letter_warning(const DestinationSettings& settings, const Message& message, bool moved,
                                std::string_view reason);
/// The line that is logged about an expired message under the policy `log`.
std::string expiry_warning(const DestinationSettings& settings, const Message& message);

/// Where an operator's move takes a message.
struct MoveTarget {
  std::string destination;
  std::string subscription;      ///< if set, no other subscription of the topic gets the message
  MessageProperties properties;  ///< a message that goes back to where it failed loses those of a dead letter
};

/// Throws MessagingError if the message has nowhere to go.
MoveTarget move_target(const Message& message, const std::string& source, const Disposal& disposal);

// The refusals of a browse, a move or a purge.
MessagingError not_a_queue(const std::string& topic);
MessagingError not_in_same_store(const MoveTarget& target);
MessagingError no_subscription(const MoveTarget& target);

}  // namespace reeve::resources
