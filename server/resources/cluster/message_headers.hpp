// Converts between a message and its form in NATS, where the body is the payload and the id and properties are headers.
// These are pure functions.
#pragma once

#include <cstdint>
#include <string>

#include "server/resources/cluster/nats_message.hpp"
#include "server/resources/messaging/delivery_rules.hpp"
#include "server/resources/messaging/message.hpp"

namespace reeve::resources {

/// JetStream stores a message once, however often it is published with the same value in this header.
inline constexpr const char* duplicate_header = "Nats-Msg-Id";
/// Holds the message's id if `duplicate_header` holds something else, as it does in a dead letter.
inline constexpr const char* original_id_header = "Reeve-Id";
/// Holds Message::context. No release takes a header that starts with "Reeve-" for a property.
inline constexpr const char* context_header = "Reeve-Context";

NatsMessage to_nats_message(std::string subject, const std::string& id, const std::string& body,
                            const MessageProperties& properties);

/// Accepts a message from any NATS client. The id is empty if the client gave none.
Message from_nats_message(NatsMessage encoded);

/// What the members note on a message for each other. No handler sees it.
struct MessageMarks {
  Timing timing;
  std::uint32_t earlier_deliveries = 0;  ///< see BrowsedMessage
  std::string only_for;                  ///< if set, the JetStream consumer of the one subscription that is to get it
};

/// Times are kept to the millisecond, and rounded up.
void add_marks(NatsMessage& message, const MessageMarks& marks);
/// A header that is not a number, or is out of range, counts as absent.
MessageMarks marks_of(const NatsMessage& message);

}  // namespace reeve::resources
