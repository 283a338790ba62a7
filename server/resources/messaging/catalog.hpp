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

struct Tally {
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

using Listener = std::shared_ptr<const std::function<void()>>;

/// A queue, or one subscription of a topic.
struct Lane {
  const std::int64_t id;
  const std::string destination;
  const std::string subscription;  ///< empty for a queue

  Tally draft;  ///< as the open transaction has it; only for the thread that has the turn to commit

  // Guarded by the catalog's mutex.
  bool durable = false;
  Tally committed;
  std::vector<Listener> readers;
  std::vector<Settlement> unrecorded;
};

using Lanes = std::vector<std::shared_ptr<Lane>>;

class Catalog {
 public:
  /// A destination at one moment.
  struct Route {
    std::shared_ptr<const DestinationSettings> settings;  ///< null unless it is configured
    bool paused = false;
    Lanes lanes;  ///< those that a message sent to it goes into
  };

  void configure(const std::vector<DestinationSettings>& destinations);
  Route route(const std::string& destination) const;
  void set_paused(const std::string& destination, bool paused);
  void count_sent(const std::string& destination, std::uint64_t messages);

  /// A lane that is not durable is retired when it has no reader. Until it has one, it collects messages.
  void add(const std::shared_ptr<Lane>& lane);
  std::shared_ptr<Lane> find(const std::string& destination, const std::string& subscription) const;
  void set_durable(Lane& lane, bool durable);
  /// False if the lane has been retired.
  bool add_reader(Lane& lane, const Listener& reader);
  void remove_reader(Lane& lane, const Listener& reader);

  /// Retired lanes wait for their messages to be purged.
  void retire(std::int64_t lane);
  std::optional<std::int64_t> next_retired() const;
  void forget_retired(std::int64_t lane);

  /// Adopts the lanes' drafts, or resets them.
  void end_transaction(const Lanes& touched, bool committed);
  /// Tells the readers of each lane whose availability has grown since this was last called.
  void announce();

  void keep_unrecorded(Lane& lane, std::vector<Settlement> settlements);
  std::vector<Settlement> take_unrecorded(Lane& lane);

  Availability available(const Lane& lane, WallTime now) const;
  std::vector<DestinationStatus> status() const;

 private:
  struct Destination {
    std::shared_ptr<const DestinationSettings> settings;
    bool paused = false;
    Lanes lanes;
    std::uint64_t sent = 0;
    Tally of_retired;
  };

  void retire_if_unwanted(Lane& lane) REQUIRES(mutex_);
  void note_news(const Lane& lane) REQUIRES(mutex_);

  mutable Mutex mutex_;
  std::map<std::string, Destination> destinations_ GUARDED_BY(mutex_);  ///< entries are never erased
  std::vector<std::int64_t> retired_ GUARDED_BY(mutex_);
  std::vector<Listener> to_tell_ GUARDED_BY(mutex_);
};

}  // namespace reeve::resources
