// The types that senders, consumers and stores have in common.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "server/support/clock.hpp"

namespace reeve::resources {

using MessageProperties = std::map<std::string, std::string>;

/// What counts against a quota.
inline std::uint64_t size_of(const std::string& body, const MessageProperties& properties) {
  std::uint64_t size = body.size();
  for (const auto& [name, value] : properties) size += name.size() + value.size();
  return size;
}

struct OutgoingMessage {
  std::string body;
  MessageProperties properties;
  /// The sender's trace and log fields, from tracing::encode_context(). No handler sees it, and no quota counts it.
  std::string context;
  Duration delay{};  ///< before its first delivery, unless the destination has a time to deliver
};

struct Message {
  std::string id;  ///< the same in every delivery, and in the error destination
  std::string body;
  MessageProperties properties;
  std::uint32_t delivery_count = 0;  ///< 1 the first time
  std::string context;               ///< see OutgoingMessage
};

/// An error's text ends with this if the NATS server stopped answering in the middle of a send.
inline constexpr std::string_view send_in_doubt = "what was being sent may have been stored";

/// Means that nothing was sent or changed, unless the text ends with `send_in_doubt`. The text is written for the
/// operator.
class MessagingError : public std::runtime_error {
 public:
  enum class Cause : std::uint8_t { unknown_destination, too_large, quota, disk_full, store_failed, unavailable };

  MessagingError(Cause cause, const std::string& text) : std::runtime_error(text), cause_(cause) {}
  Cause cause() const { return cause_; }

 private:
  Cause cause_;
};

enum class DestinationKind : std::uint8_t { queue, topic };

/// What becomes of a message whose time to live has passed.
enum class ExpirationPolicy : std::uint8_t { discard, log, redirect };

/// A message's size is that of its body and its properties' names and values. A topic's quota holds for each of its
/// subscriptions.
struct DestinationSettings {
  std::string name;
  std::vector<std::string> jndi_names;
  DestinationKind kind = DestinationKind::queue;
  std::optional<std::uint64_t> max_messages;
  std::optional<std::uint64_t> max_bytes;
  std::uint64_t max_message_size = std::uint64_t{16} << 20;
  std::optional<Duration> redelivery_delay;       ///< overrides the consumer's
  std::optional<std::uint32_t> redelivery_limit;  ///< N allows N + 1 deliveries
  std::string error_destination;                  ///< a name or JNDI name; without one the message is dropped
  bool distributed = false;                       ///< lives in the cluster's store, if there is one
  // These two hold from the first time that a server is configured with the destination, until it is resumed.
  bool delivery_paused_at_startup = false;
  bool sends_paused_at_startup = false;
  std::optional<Duration> max_redelivery_delay;  ///< makes the delay double with each failure, up to this
  std::optional<Duration> time_to_deliver;       ///< overrides the sender's delay
  std::optional<Duration> time_to_live;
  ExpirationPolicy expiration_policy = ExpirationPolicy::discard;

  bool operator==(const DestinationSettings&) const = default;
};

struct Backlog {
  std::uint64_t depth = 0;  ///< waiting for a consumer
  std::uint64_t in_flight = 0;
  std::uint64_t delayed = 0;
  std::uint64_t bytes = 0;  ///< of the waiting, in-flight and delayed messages together

  std::uint64_t messages() const { return depth + in_flight + delayed; }

  Backlog& operator+=(const Backlog& more) {
    depth += more.depth;
    in_flight += more.in_flight;
    delayed += more.delayed;
    bytes += more.bytes;
    return *this;
  }
};

struct SubscriptionStatus {
  std::string name;
  bool durable = false;
  Backlog backlog;
};

struct DestinationStatus {
  std::string name;
  std::vector<std::string> jndi_names;
  DestinationKind kind = DestinationKind::queue;
  bool configured = true;  ///< false for one that left the configuration and still has messages
  bool paused = false;
  Backlog backlog;  ///< for a topic, the sum of its subscriptions'
  // Since the server started:
  std::uint64_t sent = 0;
  std::uint64_t acknowledged = 0;
  std::uint64_t redelivered = 0;
  std::uint64_t dead = 0;
  std::uint64_t expired = 0;
  std::vector<SubscriptionStatus> subscriptions;
  std::string subject;  ///< where NATS clients send; empty in the embedded store
  std::string trouble;  ///< why the backlog is out of date, if it is
  std::string refusal;  ///< why the latest send was refused, unless it was too large; empty if it succeeded
  std::optional<Duration> next_redelivery;  ///< how long until the first delayed message is due
  std::set<std::string> consumed_by;        ///< the applications that have had a consumer since the server started
};

}  // namespace reeve::resources
