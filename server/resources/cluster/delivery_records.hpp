// Tells a message's failed deliveries from those that a crash interrupted. Thread-safe.
//
// JetStream only counts deliveries, and any member may get the next one. So the members keep a record for each message
// that a handler has rejected, that is a suspect, or that was pulled before it was due, in a stream of their own. A
// delivery that left no record was lost with a member or a broker. A message that succeeds at its first delivery costs
// nothing here.
//
// A member that restarts after a crash puts the crash report in its heartbeat, for whoever gets its messages next.
#pragma once

#include <atomic>
#include <optional>
#include <string>

#include "server/resources/cluster/jetstream.hpp"

namespace reeve::resources {

class DeliveryRecords {
 public:
  DeliveryRecords(Cluster& cluster, const CrashReport& previous_crash);

  // These block, and throw MessagingError. `key` is StreamMessage::unique_key.

  /// Its `delivery` is 0 if there is no record.
  protocol::DeliveryRecord find(const std::string& key) const;
  /// The record of a message that has just been pulled, with `crashes` judged for all deliveries before this one.
  /// `application` is as for MessageReader::take().
  protocol::DeliveryRecord history_of(const std::string& key, const Message& message,
                                      const std::string& application) const;
  void put(const std::string& key, const protocol::DeliveryRecord& record);
  void erase(const std::string& key) const;

 private:
  Blame blame_for_recorded(const protocol::DeliveryRecord& record, const std::string& message_id) const;
  Blame blame_for_unrecorded(const std::string& message_id, const std::string& application) const;
  std::string subject_of(const std::string& key) const;

  const Cluster& cluster_;
  const JetStream jetstream_;
  const std::string stream_;
  std::atomic<bool> stream_exists_{false};
};

}  // namespace reeve::resources
