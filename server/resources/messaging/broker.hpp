// The domain's queues and topics, found by name or JNDI name. Thread-safe.
//
// check(), find() and status() do not block. Every other call waits for the store, so only workers may make it.
// Failures throw MessagingError.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "descriptors/model/named_list.hpp"
#include "server/io/alarm.hpp"
#include "server/resources/messaging/consumer.hpp"
#include "server/resources/messaging/expiry_sweep.hpp"
#include "server/resources/messaging/message_store.hpp"
#include "server/support/log.hpp"
#include "server/support/mutex.hpp"

namespace reeve::resources {

class Broker {
 public:
  /// `alarms` wakes consumers for redeliveries and retries. It must live until every consumer has been stopped.
  /// `housekeeping` removes expired messages. Without it they go only when a consumer comes to them.
  Broker(std::shared_ptr<MessageStore> store, io::AlarmClock& alarms, Logger log = {},
         std::shared_ptr<threads::Executor> housekeeping = nullptr);

  /// Throws std::invalid_argument for what configure() would refuse: a name used twice, or a bad error destination.
  static void check(const std::vector<DestinationSettings>& destinations);

  /// Replaces all destinations. One that is left out keeps its messages, and its consumers wait until it is configured
  /// again. Calls must not overlap.
  void configure(std::vector<DestinationSettings> destinations);

  std::optional<DestinationSettings> find(std::string_view destination) const;

  /// Returns the message's id once it is durable.
  std::string send(std::string_view destination, const OutgoingMessage& message);
  /// Sends all of the messages or none, in one commit.
  std::vector<std::string> send(std::string_view destination, std::span<const OutgoingMessage> messages);

  Consumer attach(ConsumerSettings settings);

  /// Ends a durable subscription and discards its messages, once it has no consumer. False if there is none.
  bool unsubscribe(std::string_view destination, const std::string& subscription);

  /// Pauses delivery until resume(), even across restarts. Sends are still accepted.
  void pause(std::string_view destination);
  /// Also ends the pauses that the destination had at startup.
  void resume(std::string_view destination);

  /// As in MessageStore. A queue that has left the configuration goes by its name alone.
  void browse(std::string_view queue, Selection& selection, Listing& listing);
  void remove(std::string_view queue, Selection& selection, Disposal disposal, Removal& removal);

  std::vector<DestinationStatus> status() const;

 private:
  using Directory = descriptors::NamedList<DestinationSettings>;

  static Directory index(const std::vector<DestinationSettings>& destinations);
  /// The name that the store knows. Throws MessagingError for an unknown destination.
  std::string resolve(std::string_view destination) const EXCLUDES(mutex_);
  /// Like resolve(), but takes an unknown name as it is, since the destination may have left the configuration.
  std::string stored_name(std::string_view destination) const EXCLUDES(mutex_);

  const std::shared_ptr<MessageStore> store_;
  io::AlarmClock& alarms_;
  const Logger log_;
  const std::shared_ptr<threads::Executor> housekeeping_;
  std::optional<ExpirySweep> sweep_;  ///< once some destination has had a time to live. Only configure() uses it
  const std::shared_ptr<SuspectGate> suspects_ = std::make_shared<SuspectGate>();  ///< for the server's process

  mutable Mutex mutex_;
  Directory directory_ GUARDED_BY(mutex_);
  /// Has every destination that was ever configured.
  std::map<std::string, bool> are_sends_paused_ GUARDED_BY(mutex_);
  std::map<std::string, std::string> refusals_ GUARDED_BY(mutex_);  ///< see DestinationStatus::refusal
  std::map<std::string, std::set<std::string>> consumed_by_ GUARDED_BY(mutex_);
};

}  // namespace reeve::resources
