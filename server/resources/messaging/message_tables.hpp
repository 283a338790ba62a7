// The file format of the embedded message store, and every SQL statement on it. One thread at a time may use it, inside
// a transaction. Apart from load(), each call costs O(log n) for each message that it touches.
//
// A subscription is identified by its row id, and a queue counts as one subscription. Each message of a subscription is
// ready, in flight or delayed.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "server/resources/messaging/message_store.hpp"
#include "server/sqlite/sqlite.hpp"
#include "server/support/wall_clock.hpp"

namespace reeve::resources {

/// What counts against a quota.
std::uint64_t size_of(const std::string& body, const MessageProperties& properties);

class MessageTables {
 public:
  struct StoredSubscription {
    std::int64_t id = 0;
    std::string destination;
    std::string name;  ///< empty for a queue
    bool durable = false;
    Backlog backlog;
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

  void append(std::int64_t subscription, const std::string& id, const std::string& body,
              const MessageProperties& properties, const std::string& context);
  /// Puts the oldest ready message in flight, and counts the delivery.
  std::optional<Delivery> take(std::int64_t subscription, const std::string& application);
  void set_alone(std::int64_t subscription, Receipt receipt, bool alone);
  /// These two settle a message that is in flight. They return false if its subscription has been purged.
  bool erase(std::int64_t subscription, Receipt receipt);
  bool put_back(std::int64_t subscription, Receipt receipt, std::optional<WallTime> due, const CrashRecord& crashes);

  /// Makes ready a batch of the delayed messages that are due, and returns how many.
  std::uint64_t make_due_ready(std::int64_t subscription, WallTime now);
  std::optional<WallTime> next_due(std::int64_t subscription);

 private:
  void put_back_interrupted(std::int64_t subscription, const CrashReport& crash);

  sqlite::Database database_;
};

}  // namespace reeve::resources
