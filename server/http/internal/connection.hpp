// What a shard needs of a connection, whichever protocol it speaks. Only its event thread calls these.
#pragma once

#include "server/support/clock.hpp"

namespace reeve::http {

class Connection {
 public:
  virtual ~Connection() = default;

  virtual void start() = 0;

  /// Applies the time-outs and the shard's present settings. A connection has no timer of its own.
  virtual void tick(TimePoint now) = 0;

  /// If no application is charged for it, the time since which that is so. It is then between requests, has sent only a
  /// part of a head, has been refused, or is being closed. Otherwise `never`.
  virtual TimePoint idle_since() = 0;

  /// Reads what has just arrived, and closes the connection if it has still been idle since `since`. Returns whether it
  /// is closed now.
  virtual bool close_if_idle(TimePoint since) = 0;

  /// Ends the connection, by a reset if a reply is still owed, and removes it from its shard.
  virtual void close() = 0;
};

}  // namespace reeve::http
