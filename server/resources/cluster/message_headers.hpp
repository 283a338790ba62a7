// A message as NATS carries it: the body is the payload, and the id and the properties are headers. Pure functions.
#pragma once

#include <string>

#include "server/resources/cluster/nats_link.hpp"
#include "server/resources/messaging/message.hpp"

namespace reeve::resources {

/// JetStream stores a message once, however often it is published with the same value in this header.
inline constexpr const char* duplicate_header = "Nats-Msg-Id";
/// The message's id, where that is not the above.
inline constexpr const char* original_id_header = "Reeve-Id";

NatsMessage to_nats_message(std::string subject, const std::string& id, const std::string& body,
                            const MessageProperties& properties);

/// Takes what any client has sent. The id is empty if it gave none.
Message from_nats_message(NatsMessage encoded);

}  // namespace reeve::resources
