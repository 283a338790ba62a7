// Where messages are kept. A store knows destinations by their names alone, and nothing of threads or executors.
// Thread-safe. Calls block and throw MessagingError unless they say otherwise.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "server/resources/messaging/message.hpp"

namespace reeve::resources {

/// A message that is in flight: nobody else gets it until it is settled or the server restarts.
struct Delivery {
  Message message;
  std::int64_t receipt = 0;  ///< identifies the delivery to the store that made it
};

struct Availability {
  std::uint64_t ready = 0;           ///< how many calls of take() are worth making now
  std::optional<Duration> next_due;  ///< how long until a delayed message adds to that
};

/// Reads from a queue, or from one subscription of a topic. Destroying it does not block.
class MessageReader {
 public:
  virtual ~MessageReader() = default;

  /// Does not block.
  virtual Availability available() const = 0;

  /// The oldest ready message, if any. The delivery is counted first, so that one that ends in a crash counts too.
  virtual std::optional<Delivery> take() = 0;

  /// If acknowledge() or reject() throws, the store remembers the outcome and records it later.
  virtual void acknowledge(const Delivery& delivery) = 0;
  /// The message is redelivered after the destination's delay, or after `delay` if the destination has none. Past the
  /// redelivery limit it moves to the error destination instead.
  virtual void reject(const Delivery& delivery, std::string_view reason, Duration delay) = 0;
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

  /// Does not block.
  virtual std::vector<DestinationStatus> status() const = 0;
};

}  // namespace reeve::resources
