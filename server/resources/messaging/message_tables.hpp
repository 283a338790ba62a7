// The file format of the embedded message store, and every SQL statement on it. One thread at a time may use it, inside
// a transaction. Apart from load(), each call costs O(log n) for each message that it touches.
//
// A subscription is identified by its row id, and a queue counts as one subscription. Each message of a subscription is
// ready, in flight or delayed.
#pragma once

#include <cstdint>
#include <filesystem>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "server/resources/messaging/delivery_rules.hpp"
#include "server/resources/messaging/message_store.hpp"
#include "server/sqlite/sqlite.hpp"
#include "server/support/wall_clock.hpp"

namespace reeve::resources {

class MessageTables {
 public:
  struct StoredSubscription {
    std::int64_t id = 0;
    std::string destination;
    std::string name;  ///< empty for a queue
    bool durable = false;
    Backlog backlog;
  };

  /// A message's place in its subscription. Places sort as messages are delivered: those in flight, those that are
  /// ready, and then the delayed ones by their time.
  struct Place {
    std::int64_t due = std::numeric_limits<std::int64_t>::min();
    std::int64_t sequence = 0;  ///< grows with each message that is stored

    MessageState state() const {
      if (due == 0) return MessageState::ready;
      return due < 0 ? MessageState::in_flight : MessageState::delayed;
    }
  };

  struct Entry {
    Place place;
    std::string id;
    std::uint64_t size = 0;
  };

  /// What append() stores.
  struct NewMessage {
    const std::string& id;
    const std::string& body;
    const MessageProperties& properties;
    const std::string& context;
    Timing timing;
    std::uint32_t earlier_deliveries = 0;
  };

  explicit MessageTables(const std::filesystem::path& file);
  /// Throws if the constructor would refuse the file, and changes nothing.
  static void check(const std::filesystem::path& file);
  sqlite::Database& database() { return database_; }

  /// Returns all subscriptions. Messages that were in flight when the server ended become ready again, and `crash`
  /// decides whether those deliveries count.
  std::vector<StoredSubscription> load(const CrashReport& crash);

  std::int64_t add_subscription(const std::string& destination, const std::string& subscription_name, bool durable);
  void set_durable(std::int64_t subscription, bool durable);
  /// Deletes a batch of the subscription's messages. Returns true once they and the subscription are all gone.
  bool purge_subscription(std::int64_t subscription);

  std::vector<std::string> paused_destinations();
  void set_paused(const std::string& destination, bool paused);

  void append(std::int64_t subscription, const NewMessage& message);
  /// Puts the oldest ready message in flight, and counts the delivery.
  std::optional<Delivery> take(std::int64_t subscription, const std::string& application);
  void set_alone(std::int64_t subscription, Receipt receipt, bool alone);
  static Place place_of(Receipt receipt) { return {-1, receipt.number}; }
  /// These two return false if the subscription has been purged. An empty `failure` leaves the last one as it is.
  bool erase(std::int64_t subscription, Place place);
  bool put_back(std::int64_t subscription, Receipt receipt, std::optional<WallTime> due, const CrashRecord& crashes,
                std::string_view failure);

  // A batch is small enough for other destinations to wait for the transaction that works on it.

  /// The batch of messages that follow `after`. Empty at the end.
  std::vector<Entry> batch_after(std::int64_t subscription, Place after);
  /// A batch of the messages that have expired and are not in flight.
  std::vector<Entry> expired_batch(std::int64_t subscription, WallTime now);
  BrowsedMessage read(std::int64_t subscription, Place place);
  std::int64_t last_sequence() const { return last_sequence_; }

  /// Makes ready a batch of the delayed messages that are due, and returns how many.
  std::uint64_t make_due_ready(std::int64_t subscription, WallTime now);
  std::optional<WallTime> next_due(std::int64_t subscription);

 private:
  void put_back_interrupted(std::int64_t subscription, const CrashReport& crash);

  sqlite::Database database_;
  std::int64_t last_sequence_ = 0;  ///< SQLite's own row ids would be used again once the last row has been deleted
};

}  // namespace reeve::resources
