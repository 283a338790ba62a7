// The input is read as everything that can arrive from NATS: headers, an ack subject, and each message between members.
#include <stdexcept>

#include "server/resources/cluster/message_headers.hpp"
#include "server/resources/cluster/protocol.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace reeve::fuzz {
namespace {

namespace protocol = resources::protocol;

template <typename Decode, typename Encode>
void check_round_trip(std::string_view input, Decode decode, Encode encode) {
  std::string bytes;
  try {
    bytes = encode(decode(input));
  } catch (const std::runtime_error&) {
    return;
  }
  require(encode(decode(bytes)) == bytes, "what was decoded survives another trip");
}

void check_headers(std::string_view input) {
  resources::NatsMessage received;
  resources::read_nats_headers(input, received);
  const resources::Message message = resources::from_nats_message(received);

  resources::NatsMessage marked;
  resources::add_marks(marked, resources::marks_of(received));
  resources::NatsMessage marked_again;
  resources::add_marks(marked_again, resources::marks_of(marked));
  require(marked_again.headers == marked.headers, "marks survive another trip");

  std::string block = "NATS/1.0\r\n";
  for (const auto& [name, value] : resources::to_nats_message("s", "id", "", message.properties).headers) {
    block.append(name).append(": ").append(value).append("\r\n");
  }
  resources::NatsMessage again;
  resources::read_nats_headers(block + "\r\n", again);
  require(resources::from_nats_message(again).properties == message.properties, "any properties can be sent on");
}

}  // namespace

void check(std::string_view input) {
  check_headers(input);
  if (const auto ack = resources::read_ack_subject(input)) {
    require(ack->stream.find('.') == std::string_view::npos, "a stream's name is one token");
  }
  const auto encode = [](const auto& value) { return protocol::encode(value); };
  check_round_trip(input, protocol::decode_envelope, encode);
  check_round_trip(input, protocol::decode_heartbeat, encode);
  check_round_trip(input, protocol::decode_announcement, encode);
  check_round_trip(input, protocol::decode_work_message, encode);
  check_round_trip(input, protocol::decode_admission, encode);
  check_round_trip(input, protocol::decode_outcome, encode);
  check_round_trip(input, protocol::decode_delivery_record, encode);
  check_round_trip(input, protocol::decode_crash_report, encode);
  check_round_trip(input, protocol::decode_keys, protocol::encode_keys);
  check_round_trip(input, protocol::decode_order,
                   [](const protocol::Order& order) { return protocol::encode(order.work, order.only_if_idle); });
}

}  // namespace reeve::fuzz
