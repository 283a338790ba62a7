// The open transaction of the embedded store. It applies the rules of delivery: quotas, delays, redelivery limits and
// error destinations. Each call changes the tables and the subscriptions' uncommitted counts together.
//
// Only the commit leader may use it (see group_commit.hpp).
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "server/resources/messaging/catalog.hpp"
#include "server/resources/messaging/message_tables.hpp"
#include "server/support/log.hpp"

namespace reeve::resources {

class DeliveryTransaction {
 public:
  DeliveryTransaction(MessageTables& tables, Catalog& catalog, Logger log)
      : tables_(tables), catalog_(catalog), log_(std::move(log)) {}

  /// If it refuses, it throws MessagingError before it has changed anything.
  void send(const std::string& destination, std::span<const OutgoingMessage> messages, std::span<const std::string> ids,
            std::uint64_t free_disk);

  std::optional<Delivery> take(const std::shared_ptr<SubscriptionState>& subscription, const std::string& application,
                               WallTime now);
  void acknowledge(const std::shared_ptr<SubscriptionState>& subscription, const Delivery& delivery);
  void reject(const std::shared_ptr<SubscriptionState>& subscription, const Delivery& delivery,
              const DeliveryFailure& failure, WallTime now);

  /// Purges a batch of messages from a retired subscription, if there is one. Does so once in each transaction.
  void purge_retired();

  void end_transaction(bool committed);

 private:
  SubscriptionCounts& counts_to_change(const std::shared_ptr<SubscriptionState>& subscription);
  void append(const Subscriptions& subscriptions, const std::string& id, const std::string& body,
              const MessageProperties& properties, const std::string& context);
  bool remove(const std::shared_ptr<SubscriptionState>& subscription, const Delivery& delivery);
  void dead_letter(const std::shared_ptr<SubscriptionState>& subscription, const DestinationSettings& settings,
                   const Delivery& delivery, std::string_view reason);

  MessageTables& tables_;
  Catalog& catalog_;
  const Logger log_;

  // What the open transaction has done so far.
  Subscriptions touched_;
  bool has_purged_ = false;
  std::optional<std::int64_t> purged_;  ///< the subscription whose purge it has completed
  struct Warning {
    std::string text;
    std::string context;  ///< of the message that it is about. The thread that commits may be working for another
  };
  std::vector<Warning> warnings_;
};

}  // namespace reeve::resources
