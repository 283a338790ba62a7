// The calls of JetStream's API that the message store needs. Thread-safe. Each blocks, for a bounded time, and throws
// MessagingError.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "server/resources/cluster/cluster.hpp"

namespace reeve::resources {

/// Where a destination lives. A queue and a topic of one name have different streams.
struct StreamAddress {
  std::string stream;
  std::string subject;
  DestinationKind kind = DestinationKind::queue;
};

struct StreamState {
  std::uint64_t messages = 0;
  std::uint64_t bytes = 0;
  bool paused = false;
  int replicas = 0;
};

struct LaneState {
  std::string subscription;
  bool durable = true;
  std::uint64_t undelivered = 0;
  std::uint64_t unacknowledged = 0;  ///< being handled, delayed, or due again
  Duration acknowledgement_wait{};
};

struct Pulled {
  Message message;
  std::string receipt;     ///< the subject that settles it
  std::string place;       ///< tells it from every other message of every lane
  std::uint64_t left = 0;  ///< undelivered messages behind it
};

class JetStream {
 public:
  explicit JetStream(const Cluster& cluster) : cluster_(cluster) {}

  StreamAddress address_of(const DestinationSettings& destination) const;
  /// The name of the JetStream consumer for a subscription, or for a queue's empty one.
  static std::string lane_of(const std::string& subscription);

  /// Empty if there is none.
  std::optional<StreamState> stream(const StreamAddress& address) const;
  StreamState create_stream(const StreamAddress& address) const;
  StreamState update_stream(const StreamAddress& address, bool paused) const;

  std::vector<std::string> lanes(const StreamAddress& address) const;
  std::optional<LaneState> lane(const StreamAddress& address, const std::string& lane) const;
  /// Creates it, or brings it up to date.
  LaneState put_lane(const StreamAddress& address, const std::string& subscription, bool durable) const;
  void delete_lane(const StreamAddress& address, const std::string& lane) const;

  /// Returns once all are stored. It rides out an election by sending again, which their ids make harmless.
  void store(std::vector<NatsMessage> messages) const;

  /// Does not wait for a message to arrive.
  std::optional<Pulled> pull(const StreamAddress& address, const std::string& lane) const;
  void acknowledge(const std::string& receipt) const;
  void give_back(const std::string& receipt, Duration delay) const;
  /// Starts the acknowledgement wait again. Waits for no answer, and does not throw.
  void keep(const std::string& receipt) const;

 private:
  NatsMessage ask(std::string subject, std::string text) const;
  StreamState put_stream(std::string_view verb, const StreamAddress& address, bool paused) const;

  const Cluster& cluster_;
};

}  // namespace reeve::resources
