// The format of the embedded message store, and every statement on it. For one thread at a time, within a transaction.
// Apart from load(), each call costs O(log n) for each message that it touches.
//
// A lane is a queue, or one subscription of a topic. Each of its messages is ready, in flight or delayed.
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

  /// Makes ready again what was in flight when the server stopped.
  std::vector<StoredSubscription> load();

  std::int64_t add_subscription(const std::string& destination, const std::string& subscription_name, bool durable);
  void set_durable(std::int64_t subscription, bool durable);
  /// Deletes some of its messages. True once they and the lane are gone.
  bool purge_subscription(std::int64_t subscription);

  std::vector<std::string> paused_destinations();
  void set_paused(const std::string& destination, bool paused);

  void append(std::int64_t subscription, const std::string& id, const std::string& body,
              const MessageProperties& properties);
  /// Puts the oldest ready message in flight, and counts the delivery.
  std::optional<Delivery> take(std::int64_t subscription);
  /// These two are for a message in flight. They return false if its lane has been purged.
  bool erase(std::int64_t subscription, std::int64_t receipt);
  bool put_back(std::int64_t subscription, std::int64_t receipt, std::optional<WallTime> due);

  /// Makes ready some of the messages that are due, and says how many.
  std::uint64_t make_due_ready(std::int64_t subscription, WallTime now);
  std::optional<WallTime> next_due(std::int64_t subscription);

 private:
  sqlite::Database database_;
};

}  // namespace reeve::resources
