// The open transaction of the embedded store. It applies the rules of delivery: quotas, delays, expiry, redelivery
// limits and error destinations. Each call changes the tables and the subscriptions' uncommitted counts together.
//
// Only the commit leader may use it (see group_commit.hpp).
#pragma once

#include <cstdint>
#include <functional>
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
  /// Throws MessagingError if so many bytes cannot be stored. Otherwise returns how many are free for messages.
  using DiskCheck = std::function<std::uint64_t(std::uint64_t bytes)>;

  DeliveryTransaction(MessageTables& tables, Catalog& catalog, DiskCheck check_disk, Logger log)
      : tables_(tables), catalog_(catalog), check_disk_(std::move(check_disk)), log_(std::move(log)) {}

  /// If it refuses, it throws MessagingError before it has changed anything.
  void send(const std::string& destination, std::span<const OutgoingMessage> messages, std::span<const std::string> ids,
            WallTime now);

  std::optional<Delivery> take(const std::shared_ptr<SubscriptionState>& subscription, const std::string& application,
                               WallTime now);
  void acknowledge(const std::shared_ptr<SubscriptionState>& subscription, const Delivery& delivery);
  /// Returns Redelivery::consumer_backoff.
  Duration reject(const std::shared_ptr<SubscriptionState>& subscription, const Delivery& delivery,
                  const DeliveryFailure& failure, WallTime now);

  /// Makes ready a batch of the delayed messages that are due. Returns false if none was.
  bool make_due_ready(const std::shared_ptr<SubscriptionState>& subscription, WallTime now);
  /// Applies the expiration policy to a batch of messages. Returns false if none had expired.
  bool expire_batch(const std::shared_ptr<SubscriptionState>& subscription, WallTime now);

  /// Moves or discards a message that is not in flight. If it refuses, it throws MessagingError before it has changed
  /// anything.
  void dispose_of(const std::shared_ptr<SubscriptionState>& queue, const MessageTables::Entry& entry,
                  const Disposal& disposal, WallTime now);

  /// Purges a batch of messages from a retired subscription, if there is one. Does so once in each transaction.
  void purge_retired();

  void end_transaction(bool committed);

 private:
  SubscriptionCounts& counts_to_change(const std::shared_ptr<SubscriptionState>& subscription);
  void check_room_on_disk(const std::string& destination, const Backlog& more);
  void append(const Subscriptions& subscriptions, const MessageTables::NewMessage& message);
  bool remove(const std::shared_ptr<SubscriptionState>& subscription, MessageTables::Place place, std::uint64_t size);
  bool remove(const std::shared_ptr<SubscriptionState>& subscription, const Delivery& delivery);
  void dead_letter(const std::shared_ptr<SubscriptionState>& subscription, const DestinationSettings& settings,
                   const Delivery& delivery, std::string_view reason, WallTime now);
  // These two are for a message that has been removed. The first returns false if it has nowhere to go.
  bool redirect(const SubscriptionState& subscription, const DestinationSettings& settings, const Message& message,
                std::string_view reason, WallTime now);
  void expire(const std::shared_ptr<SubscriptionState>& subscription, const DestinationSettings& settings,
              const Message& message, WallTime now);

  MessageTables& tables_;
  Catalog& catalog_;
  const DiskCheck check_disk_;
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
