// Builds the NATS messages that a member stores, within the broker's max_payload. Thread-safe, and does not block.
#pragma once

#include <string>
#include <utility>

#include "server/resources/cluster/distributed_destination.hpp"

namespace reeve::resources {

class MessageEncoder {
 public:
  MessageEncoder(const NatsLink& link, Logger log) : link_(link), log_(std::move(log)) {}

  /// Throws MessagingError if it is too large.
  NatsMessage sent(const StreamAddress& to, const std::string& id, const OutgoingMessage& message,
                   const MessageMarks& marks) const;

  // In these two, `unique_key` makes JetStream drop a second move of the same message as a duplicate.

  /// Throws MessagingError if it is too large.
  NatsMessage moved(const StreamAddress& to, const std::string& unique_key, const Message& message,
                    const MessageProperties& properties, const MessageMarks& marks) const;
  /// If it would be too large, it has fewer headers.
  NatsMessage dead_letter(const DistributedDestination& to, const std::string& unique_key, const Message& message,
                          const MessageProperties& properties) const;

 private:
  /// Throws MessagingError if it is too large. The context is left out if only that would make it so.
  NatsMessage checked_with_context(NatsMessage message, const std::string& context) const;

  const NatsLink& link_;
  const Logger log_;
};

}  // namespace reeve::resources
