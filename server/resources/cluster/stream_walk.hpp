// One walk through the stream of a distributed queue, to browse, move, purge or expire its messages. For one thread.
// Calls block, and throw MessagingError.
//
// It reads the stream by sequence and not through the queue's consumer, so it counts no delivery. It covers the
// messages that the stream holds when it begins. A message is stored in its new place before it is erased from the old
// one, so a crash can repeat a message but not lose it.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "server/resources/cluster/delivery_records.hpp"
#include "server/resources/cluster/distributed_destination.hpp"
#include "server/resources/cluster/message_encoder.hpp"

namespace reeve::resources {

class StreamWalk {
 public:
  using Destination = std::shared_ptr<DistributedDestination>;

  /// What a walk needs of the store.
  struct Store {
    const Cluster& cluster;
    const DeliveryRecords& records;
    const MessageEncoder& encoder;
    const Logger& log;
    std::function<Destination(const std::string& name)> find;  ///< null unless it is configured
    std::function<std::set<std::string>()> keys_in_flight;     ///< on any member
    std::function<void(DistributedDestination&, std::uint64_t messages)> announce;
  };

  StreamWalk(Store store, Destination queue);

  /// As in MessageStore.
  void browse(Selection& selection, Listing& listing);
  void remove(Selection& selection, const Disposal& disposal, Removal& removal);

  /// Expires messages that have never been pulled, from the sequence `from` until one has time left. Returns the
  /// sequence at which the next sweep can begin.
  std::uint64_t expire(const DestinationSettings& settings, std::uint64_t from);

 private:
  /// Messages that leave the queue together.
  struct RemovalBatch {
    std::vector<std::uint64_t> sequences;
    std::vector<std::string> recorded_keys;  ///< of those that may have a delivery record
    std::map<Destination, std::vector<NatsMessage>> arrivals;
    std::map<Destination, StreamInfo> targets;  ///< as they will be after the arrivals
  };

  /// Empty at the end. It also updates last_delivered_ and in_flight_.
  std::vector<FetchedMessage> next_batch();
  BrowsedMessage describe(FetchedMessage fetched) const;
  /// If it refuses, `leaving` has no more messages than before.
  void add_move(const FetchedMessage& fetched, const Disposal& disposal, RemovalBatch& leaving) const;
  /// Returns how many were still in the queue.
  std::uint64_t store_then_erase(RemovalBatch leaving) const;
  void purge_everything(Removal& removal) const;

  const Store store_;
  const JetStream jetstream_;
  const Destination queue_;
  const StreamInfo stream_;  ///< when the walk began
  std::uint64_t next_sequence_;
  std::uint64_t last_delivered_ = 0;
  std::set<std::string> in_flight_;
};

}  // namespace reeve::resources
