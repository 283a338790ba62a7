// One event thread's share of a Server's connections. Only that thread uses it, except for loop() and requests().
//
// One timer sweeps them all for time-outs, so that no request has to arm or cancel one. It runs only while there are
// connections.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <unordered_set>
#include <utility>
#include <vector>

#include "server/http/internal/server_state.hpp"
#include "server/io/event_pool.hpp"

namespace reeve::http {

class Connection;
class Transport;

class Shard {
 public:
  Shard(io::EventLoop& loop, std::shared_ptr<ServerState> shared, const Limits& limits)
      : loop_(loop),
        shared_(std::move(shared)),
        limits_(limits),
        timer_(loop.poller(), [this] { sweep(); }),
        push_timer_(loop.poller(), [this] { push(); }) {}

  io::EventLoop& loop() const { return loop_; }
  ServerState& shared() const { return *shared_; }
  const Limits& limits() const { return limits_; }
  /// `never` until then.
  TimePoint shutdown_began() const { return shutdown_began_; }
  std::uint64_t requests() const { return requests_.load(std::memory_order_relaxed); }

  void adopt(AcceptedSocket accepted);
  /// Closes the connection that has been idle longest. False if none is idle.
  bool close_an_idle_connection();
  void set_limits(const Limits& limits);
  void begin_shutdown();
  void close();

  // For its connections.
  void count_request() { requests_.store(requests() + 1, std::memory_order_relaxed); }
  /// Has what waits in the kernel sent within a millisecond, and returns the earliest time at which that happens.
  TimePoint push_soon(const std::shared_ptr<Transport>& transport, TimePoint now);
  void replace(const std::shared_ptr<Connection>& connection, std::shared_ptr<Connection> next);
  void remove(const std::shared_ptr<Connection>& connection, bool is_refused);

 private:
  void find_idle_connections();
  void count_closed(bool is_refused);
  void push();
  void sweep();
  void schedule_sweep();

  io::EventLoop& loop_;
  const std::shared_ptr<ServerState> shared_;
  Limits limits_;
  TimePoint shutdown_began_ = never;
  std::atomic<std::uint64_t> requests_{0};
  std::unordered_set<std::shared_ptr<Connection>> connections_;

  /// Connections that were idle at the last search, with the time since which. The one idle longest comes last.
  std::vector<std::pair<TimePoint, std::weak_ptr<Connection>>> idle_;

  io::PollerTimer timer_;
  bool is_sweep_due_ = false;

  io::PollerTimer push_timer_;
  std::vector<std::weak_ptr<Transport>> to_push_;
  TimePoint push_due_;
};

}  // namespace reeve::http
