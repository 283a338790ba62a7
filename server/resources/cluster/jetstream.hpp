// The calls of JetStream's API that the message store needs. Thread-safe. Each blocks for a bounded time, and throws
// MessagingError.
//
// A stream holds the messages of one destination. A JetStream consumer is the server-side position of one subscription
// in a stream, and a queue has exactly one.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "server/resources/cluster/cluster.hpp"
#include "server/resources/cluster/message_headers.hpp"

namespace reeve::resources {

/// Where a destination lives. A queue and a topic of one name have different streams.
struct StreamAddress {
  std::string stream;
  std::string subject;
  DestinationKind kind = DestinationKind::queue;
};

struct StreamInfo {
  std::uint64_t messages = 0;
  std::uint64_t bytes = 0;
  bool paused = false;
  int replicas = 0;
  std::uint64_t last_sequence = 0;
  std::uint64_t consumers = 0;
  std::uint64_t first_sequence = 0;

  bool operator==(const StreamInfo&) const = default;
};

/// What is empty stays as it is.
struct StreamChange {
  std::optional<bool> paused;
  std::optional<int> replicas;
};

struct ConsumerInfo {
  std::string subscription;
  bool durable = true;
  std::uint64_t undelivered = 0;
  std::uint64_t unacknowledged = 0;  ///< being handled, delayed, or due again
  Duration acknowledgement_wait{};
  std::uint64_t last_delivered = 0;  ///< no message with a higher sequence has been pulled
};

struct StreamMessage {
  Message message;
  MessageMarks marks;
  std::string unique_key;  ///< differs for each message of each consumer
};

struct FetchedMessage : StreamMessage {
  std::uint64_t sequence = 0;
};

struct PulledMessage : StreamMessage {
  std::string ack_subject;    ///< publishing to it acknowledges or rejects the message
  std::uint64_t pending = 0;  ///< undelivered messages behind it
};

struct TableValue {
  std::string bytes;
  std::uint64_t sequence = 0;
};

class JetStream {
 public:
  explicit JetStream(const Cluster& cluster) : cluster_(cluster) {}

  StreamAddress address_of(const DestinationSettings& destination) const;
  /// The name of the JetStream consumer for a subscription, or for a queue's empty one.
  static std::string consumer_name(const std::string& subscription);

  /// Empty if there is none.
  std::optional<StreamInfo> stream_info(const StreamAddress& address) const;
  StreamInfo create_stream(const StreamAddress& address) const;
  StreamInfo update_stream(const StreamAddress& address, const StreamChange& change) const;

  std::vector<std::string> consumer_names(const StreamAddress& address) const;
  std::optional<ConsumerInfo> consumer_info(const StreamAddress& address, const std::string& consumer) const;
  /// Creates the consumer, or updates its settings.
  ConsumerInfo put_consumer(const StreamAddress& address, const std::string& subscription, bool durable) const;
  void delete_consumer(const StreamAddress& address, const std::string& consumer) const;

  /// Returns once all are stored. During the election of a leader it sends them again, and JetStream drops duplicates
  /// by their ids.
  void store(std::vector<NatsMessage> messages) const;

  /// Waits only a moment for a message to arrive.
  std::optional<PulledMessage> pull(const StreamAddress& address, const std::string& consumer) const;
  void acknowledge(const std::string& ack_subject) const;
  void reject(const std::string& ack_subject, Duration delay) const;
  /// Starts the acknowledgement wait again. Waits for no answer, and does not throw.
  void mark_in_progress(const std::string& ack_subject) const;

  // These three work on a queue's stream itself, and deliver nothing.

  /// Returns the messages among `count` sequences that start at `first`. If there are none, it returns the next
  /// message after them, if any.
  std::vector<FetchedMessage> fetch(const StreamAddress& queue, std::uint64_t first, std::uint64_t count) const;
  /// Returns how many of them were still there.
  std::uint64_t erase(const StreamAddress& queue, const std::vector<std::uint64_t>& sequences) const;
  /// Returns how many messages it has removed.
  std::uint64_t erase_up_to(const StreamAddress& queue, std::uint64_t last) const;

  // A table is a stream that keeps the latest value that store() has put on each of its subjects.
  void ensure_table(const std::string& stream, const std::string& subjects, Duration lifetime) const;
  /// Empty if there is no value, or no table.
  std::optional<TableValue> table_value(const std::string& stream, const std::string& subject) const;
  /// Stores `bytes` and returns true, if the subject's value still has this sequence. It is 0 for no value.
  bool replace_in_table(const std::string& subject, std::uint64_t sequence, std::string bytes) const;
  void erase_from_table(const std::string& stream, const std::string& subject) const;

 private:
  NatsMessage request(std::string subject, std::string text) const;
  /// Throws if there was none.
  NatsMessage answer_in(NatsReply reply) const;

  const Cluster& cluster_;
};

}  // namespace reeve::resources
