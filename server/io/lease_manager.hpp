// An event loop's side of leasing: when a lease is granted, and how the event thread gets the loop back. It sleeps on a
// timer meanwhile, and the holder's passes keep postponing that timer.
//
// Only the thread that is running the loop uses it.
#pragma once

#include <atomic>
#include <functional>
#include <memory>

#include "server/io/loop_lease.hpp"
#include "server/io/poller.hpp"

namespace reeve::io {

class LeaseManager {
 public:
  LeaseManager(Poller& poller, const std::atomic<bool>& is_stopped, std::function<void()> run_pass);

  /// Returns a lease that begins at the end of this pass, when `on_granted` is called. Returns null if the loop is
  /// already leased, if the last request was over a term ago, or if a holder has recently left the loop unattended.
  std::shared_ptr<LoopLease> request(TimePoint now, std::function<void()> on_granted, std::function<void()> on_ended);

  /// The event thread calls it after each pass. If a lease was requested, it begins that lease, sleeps until the lease
  /// is over, and returns its `on_ended`. Otherwise it returns an empty function at once.
  std::function<void()> grant_and_wait();

  bool is_leased() const { return is_leased_; }

 private:
  class Lease;

  Poller& poller_;
  const std::atomic<bool>& is_stopped_;
  const std::function<void()> run_pass_;
  const TimerFd timer_;

  std::shared_ptr<Lease> lease_;
  std::function<void()> on_granted_;
  std::function<void()> on_ended_;
  bool is_leased_ = false;
  TimePoint last_request_{};
  TimePoint no_lease_until_{};
};

}  // namespace reeve::io
