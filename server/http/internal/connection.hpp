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

  /// Ends the connection, by a reset if a reply is still owed, and removes it from its shard.
  virtual void close() = 0;
};

}  // namespace reeve::http
