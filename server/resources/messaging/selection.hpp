// The types with which an operator browses, moves and purges the messages of a queue. None is thread-safe.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "server/resources/messaging/message.hpp"
#include "server/support/wall_clock.hpp"

namespace reeve::resources {

/// Which messages are meant: all of them, or the first message with each of some ids. It notes the ids that it finds as
/// a store walks through the queue.
class Selection {
 public:
  Selection() = default;
  explicit Selection(std::set<std::string> ids) : is_all_(false), missing_(std::move(ids)) {}

  /// Whether the next message, which has this id, is selected.
  bool take(const std::string& id) { return is_all_ || missing_.erase(id) != 0; }
  bool is_all() const { return is_all_; }
  bool has_found_every_id() const { return !is_all_ && missing_.empty(); }
  /// The ids that take() has not been given.
  const std::set<std::string>& missing() const { return missing_; }

 private:
  bool is_all_ = true;
  std::set<std::string> missing_;
};

enum class MessageState : std::uint8_t { in_flight, ready, delayed };

struct BrowsedMessage {
  Message message;  ///< its delivery count is that of the deliveries from this queue so far
  MessageState state = MessageState::ready;
  std::uint32_t earlier_deliveries = 0;  ///< for a dead letter, those from the destination where it failed
  std::string last_failure;              ///< in this queue
  std::optional<WallTime> due;           ///< set if it is delayed
  std::optional<WallTime> expires;
};

/// The head of a queue. It ends after `limit` messages, or once it holds `most_bytes`.
struct Listing {
  static constexpr std::uint64_t most_bytes = std::uint64_t{16} << 20;

  /// Returns false, and sets `has_more`, if there is no room for the message.
  bool add(BrowsedMessage browsed) {
    has_more = messages.size() >= limit || bytes >= most_bytes;
    if (has_more) return false;
    bytes += size_of(browsed.message.body, browsed.message.properties);
    messages.push_back(std::move(browsed));
    return true;
  }

  std::size_t limit = 0;
  std::vector<BrowsedMessage> messages;
  std::uint64_t bytes = 0;
  bool has_more = false;
};

/// What becomes of the messages that an operator takes out of a queue.
struct Disposal {
  bool is_move = false;  ///< otherwise they are discarded
  std::string to;        ///< if empty, each goes back to where it failed
};

/// What a move or a purge has done so far.
struct Removal {
  std::uint64_t removed = 0;
  std::uint64_t in_flight = 0;  ///< selected, but left because a handler has them
};

}  // namespace reeve::resources
