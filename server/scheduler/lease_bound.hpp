// Learns that a component's requests wait for a data source, and says how many of them are worth a thread.
//
// Suppose that each request holds one of 5 connections for 20 ms, and does other things for 2 ms. Then 5.5 running
// requests keep the connections busy, and any more would only wait for one. The bound is 6: the 5, and twice the half
// that is doing other things. The rest stay in the queue, where shares, capacities and `why` apply to them.
//
// Not thread-safe, except for LeaseSource.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "server/support/clock.hpp"

namespace reeve::scheduler {

/// A data source, as far as the scheduler knows it. Its pool keeps the numbers up to date.
struct LeaseSource {
  const std::string name;
  std::atomic<std::size_t> connections{1};
  /// How long a request may stay in the queue for want of a connection. Zero if callers are meant to fail early.
  std::atomic<Duration> longest_wait{};
  std::atomic<bool> has_round_trips{false};  ///< the database is another process
};

/// One task's leases from the first data source that it has used. Only the task's own thread changes it.
struct LeaseUse {
  /// Any thread may ask.
  bool is_in_lease() { return std::atomic_ref{open}.load(std::memory_order_relaxed) > 0; }
  void count_open(int change) { std::atomic_ref{open}.fetch_add(change, std::memory_order_relaxed); }

  std::shared_ptr<const LeaseSource> source;  ///< null if it has used none
  TimePoint first_asked;
  Duration waited{};
  Duration held{};
  bool can_share = false;  ///< it used a statement that needs no connection of its own
  int open = 0;            ///< leases that it holds or waits for
};

class LeaseBound {
 public:
  /// A request has ended after `wall` on its thread.
  void learn(const LeaseUse& use, Duration wall);

  /// Whether nearly all the component's requests take a lease.
  bool applies() const { return fraction_with_lease_ > 0.95; }
  /// Whether a request that has been queued for `waited` should stay there.
  bool holds(Duration waited) const { return is_full() && waited < source_->longest_wait.load(); }
  bool is_full() const { return applies() && running >= most_running(); }

  /// A request of this age that neither holds nor wants a connection is doing something unusual, and may hang. It
  /// should stop counting, or a few such requests would stop the component while its connections were free.
  bool is_overdue(Duration age) const;

  // Only while it applies.
  const LeaseSource& source() const { return *source_; }
  std::size_t most_running() const;

  std::size_t running = 0;         ///< the component's running requests that are not overdue
  std::uint64_t held_through = 0;  ///< the serial of the latest arrival when the bound last became full

 private:
  std::shared_ptr<const LeaseSource> source_;
  // Means. The last leaves out the wait for a connection.
  double fraction_with_lease_ = 0;
  double seconds_in_lease_ = 0;
  double seconds_outside_lease_ = 0;
};

}  // namespace reeve::scheduler
