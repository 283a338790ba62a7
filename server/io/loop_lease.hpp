// The right to run an event loop's passes, as the worker that holds it sees it. With a lease, one thread reads requests
// and runs them, with no wake-up in between.
//
// Each pass renews the lease. If the holder runs no pass for a whole term, the event thread takes the loop back. So a
// loop is never unattended for longer than that, whatever the holder's tasks do.
//
// Thread-safe. A lease that is over no longer refers to its loop, so a stuck worker may keep it for ever.
#pragma once

#include <chrono>

#include "server/support/clock.hpp"

namespace reeve::io {

class LoopLease {
 public:
  static constexpr Duration term = std::chrono::milliseconds(1);

  virtual ~LoopLease() = default;

  virtual bool is_over() const = 0;
  /// Waits for events, or for the end of the lease, and handles them. Does nothing if the lease is over.
  virtual void run_pass() = 0;
  /// Ends the lease.
  virtual void release() = 0;
};

}  // namespace reeve::io
