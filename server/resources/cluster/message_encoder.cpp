#include "server/resources/cluster/message_encoder.hpp"

#include <array>
#include <functional>
#include <utility>

namespace reeve::resources {

NatsMessage MessageEncoder::sent(const StreamAddress& to, const std::string& id, const OutgoingMessage& message,
                                 const MessageMarks& marks) const {
  NatsMessage encoded = to_nats_message(to.subject, id, message.body, message.properties);
  add_marks(encoded, marks);
  return checked_with_context(std::move(encoded), message.context);
}

NatsMessage MessageEncoder::moved(const StreamAddress& to, const std::string& unique_key, const Message& message,
                                  const MessageProperties& properties, const MessageMarks& marks) const {
  NatsMessage encoded = to_nats_message(to.subject, unique_key, message.body, properties);
  encoded.headers[original_id_header] = message.id;
  add_marks(encoded, marks);
  return checked_with_context(std::move(encoded), message.context);
}

NatsMessage MessageEncoder::dead_letter(const DistributedDestination& to, const std::string& unique_key,
                                        const Message& message, const MessageProperties& properties) const {
  const auto settings = to.settings();
  const MessageMarks marks{settings ? timing_in(*settings, {}, wall_now()) : Timing{}, message.delivery_count};
  const std::array<std::function<NatsMessage()>, 3> ever_smaller{
      [&] { return moved(to.address(), unique_key, message, properties, marks); },
      [&] { return moved(to.address(), unique_key, message, message.properties, {}); },
      [&] { return sent(to.address(), message.id, {message.body, message.properties, message.context}, {}); }};
  for (const auto& encode : ever_smaller) {
    try {
      return encode();
    } catch (const MessagingError& error) {
      log_.warn("message {} loses properties in its error destination: {}", message.id, error.what());
    }
  }
  return {to.address().subject, message.body};
}

NatsMessage MessageEncoder::checked_with_context(NatsMessage message, const std::string& context) const {
  link_.check_size(message);
  if (context.empty()) return message;
  message.headers[context_header] = context;
  try {
    link_.check_size(message);
  } catch (const MessagingError&) {
    message.headers.erase(context_header);
  }
  return message;
}

}  // namespace reeve::resources
