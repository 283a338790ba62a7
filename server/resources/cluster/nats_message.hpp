// A message of the NATS protocol, and the parts of it that need parsing. These are pure functions.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace reeve::resources {

struct NatsMessage {
  std::string subject;
  std::string data;
  std::map<std::string, std::string> headers;
  std::string reply;  ///< where an answer goes
  int status = 0;     ///< from the first line of the headers, as in "NATS/1.0 503"
};

/// Reads a block of headers, from its "NATS/1.0" line on, into the message's `status` and `headers`. Values are
/// trimmed, and may be empty. The values of a repeated name are joined with ", ". A line without a name is skipped.
void read_nats_headers(std::string_view block, NatsMessage& message);

/// What JetStream says about a delivery in its reply subject. The views point into that subject.
struct AckSubject {
  std::string_view stream;
  std::string_view consumer;
  std::uint32_t deliveries = 0;
  std::string_view sequence;  ///< in the stream
  std::string_view time;      ///< when it was stored
  std::uint64_t pending = 0;  ///< undelivered messages behind it
};

/// Returns nothing for any other subject.
std::optional<AckSubject> read_ack_subject(std::string_view subject);

}  // namespace reeve::resources
