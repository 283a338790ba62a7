// What the embedded store keeps in memory: its destinations, their subscriptions, and counts of their messages. The
// messages themselves stay on disk.
//
// Thread-safe, and no call does I/O. Readers' callbacks are called with the mutex released.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "server/accounts/shared_resource.hpp"
#include "server/resources/messaging/message_store.hpp"
#include "server/support/mutex.hpp"
#include "server/support/wall_clock.hpp"

namespace reeve::resources {

struct SubscriptionCounts {
  Backlog backlog;
  std::optional<WallTime> next_due;
  std::uint64_t acknowledged = 0;
  std::uint64_t redelivered = 0;
  std::uint64_t dead = 0;
  std::uint64_t expired = 0;
};

/// The outcome of a delivery. It is kept in memory while it cannot be written to disk.
struct Settlement {
  Delivery delivery;
  std::optional<DeliveryFailure> failure;
};

using ChangeCallback = std::shared_ptr<const std::function<void()>>;

/// One sequence of messages that readers share. A topic has one for each of its subscriptions, and a queue has exactly
/// one.
struct SubscriptionState {
  const std::int64_t id;
  const std::string destination;
  const std::string name;  ///< empty for a queue

  SubscriptionCounts uncommitted;  ///< includes the open transaction; only the commit leader uses it

  // Guarded by the catalog's mutex.
  bool durable = false;
  SubscriptionCounts committed;
  std::vector<ChangeCallback> readers;
  std::vector<Settlement> unrecorded;
};

using Subscriptions = std::vector<std::shared_ptr<SubscriptionState>>;

class Catalog {
 public:
  /// A destination at one moment.
  struct DestinationView {
    std::shared_ptr<const DestinationSettings> settings;  ///< null unless it is configured
    bool paused = false;
    Subscriptions subscriptions;  ///< each of them gets a copy of a message that is sent here
  };

  void configure(const std::vector<DestinationSettings>& destinations);
  DestinationView view(const std::string& destination) const;
  void set_paused(const std::string& destination, bool paused);
  void count_sent(const std::string& destination, std::uint64_t messages);

  /// Throws MessagingError if storing `more` would take the disk space that is kept for other destinations.
  void check_disk_share(const std::string& destination, const Backlog& more, std::uint64_t free_disk);

  /// The subscription collects messages from now on. Unless it is durable, it is retired when its last reader goes.
  void add(const std::shared_ptr<SubscriptionState>& subscription);
  std::shared_ptr<SubscriptionState> find(const std::string& destination, const std::string& subscription_name) const;
  Subscriptions all_subscriptions() const;
  void set_durable(SubscriptionState& subscription, bool durable);
  /// Returns false if the subscription has been retired.
  bool add_reader(SubscriptionState& subscription, const ChangeCallback& reader);
  void remove_reader(SubscriptionState& subscription, const ChangeCallback& reader);

  /// A retired subscription has ended, but still has messages on disk that must be purged.
  void retire(std::int64_t subscription);
  std::optional<std::int64_t> next_retired() const;
  void forget_retired(std::int64_t subscription);

  /// Keeps the subscriptions' uncommitted counts after a commit, and resets them after a rollback.
  void end_transaction(const Subscriptions& touched, bool committed);
  /// Calls back the readers of each subscription that may have more to take than at the last call.
  void notify_readers();

  void keep_unrecorded(SubscriptionState& subscription, std::vector<Settlement> settlements);
  std::vector<Settlement> take_unrecorded(SubscriptionState& subscription);

  Availability available(const SubscriptionState& subscription, WallTime now) const;
  std::uint64_t mean_message_size(const SubscriptionState& subscription) const;
  std::vector<DestinationStatus> status(WallTime now) const;

 private:
  struct Destination {
    std::shared_ptr<const DestinationSettings> settings;
    bool paused = false;
    bool was_configured = false;
    Subscriptions subscriptions;
    std::uint64_t sent = 0;
    SubscriptionCounts retired_counts;
    std::optional<accounts::Account> disk;  ///< see disk_account()
  };

  void retire_if_unwanted(SubscriptionState& subscription) REQUIRES(mutex_);
  /// Brings the account up to date with the backlog. Messages outlive applications, so destinations own the accounts.
  accounts::Account& update_disk_account(const std::string& destination) REQUIRES(mutex_);
  void mark_changed(const SubscriptionState& subscription) REQUIRES(mutex_);

  mutable Mutex mutex_;
  accounts::SharedResource disk_ GUARDED_BY(mutex_){{"message-store", "bytes", ""}, 0};
  std::map<std::string, Destination> destinations_ GUARDED_BY(mutex_);  ///< entries are never erased
  std::vector<std::int64_t> retired_ GUARDED_BY(mutex_);
  std::vector<ChangeCallback> to_notify_ GUARDED_BY(mutex_);
};

}  // namespace reeve::resources
