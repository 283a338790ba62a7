// Tells the scheduler how long the running task waits for a database connection and holds it. For one thread at a time.
//
// It does nothing outside a task of a work manager, or once the lease has passed to another task.
#pragma once

#include <cstdint>
#include <memory>

#include "server/scheduler/lease_bound.hpp"

namespace reeve::threads {

class ReportedLease {
 public:
  /// `can_share` is for a statement that may run on the connection of another caller.
  void begin(const std::shared_ptr<const scheduler::LeaseSource>& source, TimePoint asked, bool can_share);
  /// Whether the task has already waited in its queue for as long as it may wait for a connection.
  bool has_used_up_wait() const { return has_used_up_wait_; }
  void end(Duration waited, Duration held);

 private:
  std::uint64_t task_serial_ = 0;  ///< 0 if there is nothing to report to
  bool has_used_up_wait_ = false;
};

}  // namespace reeve::threads
