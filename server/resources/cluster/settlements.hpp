// The messages that this member has in flight, and their outcomes until JetStream has confirmed them. Thread-safe.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "server/resources/cluster/delivery_records.hpp"
#include "server/resources/cluster/distributed_destination.hpp"
#include "server/resources/messaging/delivery_rules.hpp"

namespace reeve::resources {

class Settlements {
 public:
  struct InFlight {
    std::string ack_subject;
    std::string unique_key;
    protocol::DeliveryRecord record;  ///< what is stored if it is retried as a suspect. `delivery` is JetStream's count
  };

  struct Decision {
    InFlight message;
    std::optional<Redelivery> redelivery;  ///< if empty, the message is acknowledged
    std::shared_ptr<DistributedDestination> error_destination;
    NatsMessage dead_letter;  ///< stored in the error destination first
    TimePoint decided_at = Clock::now();
  };

  Settlements(const Cluster& cluster, DeliveryRecords& records)
      : cluster_(cluster), jetstream_(cluster), records_(records) {}

  std::int64_t add_in_flight(InFlight message) EXCLUDES(in_flight_mutex_);
  /// Returns nothing if the message is not in flight.
  std::optional<InFlight> remove_in_flight(std::int64_t number) EXCLUDES(in_flight_mutex_);
  /// Tells JetStream that the messages in flight are still being handled, so that it does not redeliver them.
  void mark_all_in_progress() EXCLUDES(in_flight_mutex_);

  std::set<std::string> keys_in_flight() EXCLUDES(in_flight_mutex_);

  /// Blocks, and throws MessagingError. Does nothing if the message is not in flight.
  void set_alone(std::int64_t number, bool alone) EXCLUDES(in_flight_mutex_);

  /// Blocks. If it throws MessagingError, the decision is kept for retry().
  void record(Decision decision) EXCLUDES(mutex_);
  void retry() EXCLUDES(mutex_);

 private:
  void apply(Decision& decision) const;

  const Cluster& cluster_;
  const JetStream jetstream_;
  DeliveryRecords& records_;

  Mutex in_flight_mutex_;  ///< also held while messages are marked, since a mark after a rejection cancels its delay
  std::map<std::int64_t, InFlight> in_flight_ GUARDED_BY(in_flight_mutex_);
  std::int64_t last_ GUARDED_BY(in_flight_mutex_) = 0;

  Mutex mutex_;
  std::vector<Decision> unrecorded_ GUARDED_BY(mutex_);
};

}  // namespace reeve::resources
