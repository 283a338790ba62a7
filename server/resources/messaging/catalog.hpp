// What the embedded store keeps in memory: destinations, their lanes and their counts, and never the backlog itself.
// Thread-safe, and no call does I/O. Listeners are called with the mutex released.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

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
};

/// What became of a delivery, kept while it could not be recorded.
struct Settlement {
  Delivery delivery;
  std::optional<std::string> failure;
  Duration delay{};
};

using ChangeCallback = std::shared_ptr<const std::function<void()>>;

/// A queue, or one subscription of a topic.
struct SubscriptionState {
  const std::int64_t id;
  const std::string destination;
  const std::string name;  ///< empty for a queue

  SubscriptionCounts uncommitted;  ///< as the open transaction has it; only for the thread that has the turn to commit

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
    Subscriptions subscriptions;  ///< those that a message sent to it goes into
  };

  void configure(const std::vector<DestinationSettings>& destinations);
  DestinationView view(const std::string& destination) const;
  void set_paused(const std::string& destination, bool paused);
  void count_sent(const std::string& destination, std::uint64_t messages);

  /// A lane that is not durable is retired when it has no reader. Until it has one, it collects messages.
  void add(const std::shared_ptr<SubscriptionState>& subscription);
  std::shared_ptr<SubscriptionState> find(const std::string& destination, const std::string& subscription_name) const;
  void set_durable(SubscriptionState& subscription, bool durable);
  /// False if the lane has been retired.
  bool add_reader(SubscriptionState& subscription, const ChangeCallback& reader);
  void remove_reader(SubscriptionState& subscription, const ChangeCallback& reader);

  /// Retired lanes wait for their messages to be purged.
  void retire(std::int64_t subscription);
  std::optional<std::int64_t> next_retired() const;
  void forget_retired(std::int64_t subscription);

  /// Adopts the lanes' drafts, or resets them.
  void end_transaction(const Subscriptions& touched, bool committed);
  /// Tells the readers of each lane whose availability has grown since this was last called.
  void notify_readers();

  void keep_unrecorded(SubscriptionState& subscription, std::vector<Settlement> settlements);
  std::vector<Settlement> take_unrecorded(SubscriptionState& subscription);

  Availability available(const SubscriptionState& subscription, WallTime now) const;
  std::vector<DestinationStatus> status() const;

 private:
  struct Destination {
    std::shared_ptr<const DestinationSettings> settings;
    bool paused = false;
    Subscriptions subscriptions;
    std::uint64_t sent = 0;
    SubscriptionCounts retired_counts;
  };

  void retire_if_unwanted(SubscriptionState& subscription) REQUIRES(mutex_);
  void mark_changed(const SubscriptionState& subscription) REQUIRES(mutex_);

  mutable Mutex mutex_;
  std::map<std::string, Destination> destinations_ GUARDED_BY(mutex_);  ///< entries are never erased
  std::vector<std::int64_t> retired_ GUARDED_BY(mutex_);
  std::vector<ChangeCallback> to_notify_ GUARDED_BY(mutex_);
};

}  // namespace reeve::resources
