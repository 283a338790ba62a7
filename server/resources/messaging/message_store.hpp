// Where messages are kept. A store knows destinations by their names alone, and nothing of threads or executors.
// Thread-safe. Calls block and throw MessagingError unless they say otherwise.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "server/resources/messaging/crash_blame.hpp"
#include "server/resources/messaging/message.hpp"
#include "server/resources/messaging/selection.hpp"

namespace reeve::resources {

/// Identifies a delivery to the store that made it.
struct Receipt {
  std::int64_t number = 0;
  bool is_distributed = false;  ///< that store is the cluster's
};

/// A message that is in flight: nobody else gets it until it is settled or the server restarts.
struct Delivery {
  Message message;
  Receipt receipt;
  CrashRecord crashes;
  std::optional<WallTime> expires;
};

/// Why a delivery did not succeed.
struct DeliveryFailure {
  std::string reason;
  Duration delay{};            ///< before the redelivery, if the destination sets none
  std::optional<Blame> crash;  ///< empty if the handler threw
  bool keeps_order = false;    ///< the consumer handles one message at a time
};

struct Availability {
  std::uint64_t ready = 0;           ///< how many calls of take() are worth making now
  std::optional<Duration> next_due;  ///< how long until a delayed message adds to that
  bool is_paused = false;            ///< the operator has paused delivery from the destination
};

/// Reads from a queue, or from one subscription of a topic. Destroying it does not block.
class MessageReader {
 public:
  virtual ~MessageReader() = default;

  /// Does not block.
  virtual Availability available() const = 0;

  /// The oldest ready message, if any. The delivery is recorded first, so that it can be judged after a crash of the
  /// server. `application` is the consumer's, or empty if the consumer does not run in the server's process.
  virtual std::optional<Delivery> take(const std::string& application) = 0;

  /// Records whether a suspect runs alone, which decides whether a crash of the server would count against it. Does
  /// nothing if the delivery has been settled.
  virtual void set_alone(Receipt receipt, bool alone) = 0;

  /// If acknowledge() or reject() throws, the store remembers the outcome and records it later.
  virtual void acknowledge(const Delivery& delivery) = 0;
  /// The message is redelivered or, past the redelivery limit, moves to the error destination. Returns how long
  /// the consumer should wait before it takes a message again: see Redelivery::consumer_backoff.
  virtual Duration reject(const Delivery& delivery, const DeliveryFailure& failure) = 0;
};

class MessageStore {
 public:
  virtual ~MessageStore() = default;

  /// Replaces the settings. Messages of a destination that is not among them are kept, and not delivered.
  virtual void configure(const std::vector<DestinationSettings>& destinations) = 0;

  /// Stores all of the messages or none, and returns their ids. From then on they survive a crash and a power loss.
  virtual std::vector<std::string> send(const std::string& destination, std::span<const OutgoingMessage> messages) = 0;

  /// Readers of a queue, and those of a topic who give the same `name`, share its messages. `on_change` is called
  /// with no lock held when available() may have grown, possibly just after the subscription was destroyed.
  virtual std::unique_ptr<MessageReader> subscribe(const std::string& destination, const std::string& name,
                                                   bool durable, std::function<void()> on_change) = 0;

  /// Ends a topic's subscription and discards its messages, as soon as it has no reader. False if there is none.
  virtual bool unsubscribe(const std::string& destination, const std::string& name) = 0;

  /// Pauses delivery, even across restarts. Sends are still accepted.
  virtual void set_paused(const std::string& destination, bool paused) = 0;

  // These two also take a queue that has left the configuration. They work in small steps, between which other calls
  // go on.

  /// Adds the selected messages to `listing` in the order of their delivery, and consumes nothing.
  virtual void browse(const std::string& queue, Selection& selection, Listing& listing) = 0;
  /// Moves or discards the selected messages among those that the queue holds now, in the same order. If it throws,
  /// `removal` says what was done until then, and no message has been lost.
  virtual void remove(const std::string& queue, Selection& selection, const Disposal& disposal, Removal& removal) = 0;

  /// Applies the expiration policy to waiting messages whose time to live has passed. take() never returns such a
  /// message, whether or not this is called.
  virtual void expire() = 0;

  /// Does not block.
  virtual std::vector<DestinationStatus> status() const = 0;
};

}  // namespace reeve::resources
