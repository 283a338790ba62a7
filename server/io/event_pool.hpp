// The threads that notice things: network readiness, timer expiry, operator commands. What runs on them takes
// microseconds, never blocks and is never application code. Thread-safe. An idle pool does not wake up.
//
// One thread at a time drives a loop: its own, or a worker that has it on loan. "Own thread" below means that one.
#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "server/io/loop_lease.hpp"
#include "server/io/poller.hpp"
#include "server/support/clock.hpp"
#include "server/support/log.hpp"
#include "server/support/mutex.hpp"
#include "server/support/thread_factory.hpp"
#include "server/support/throttle.hpp"

namespace reeve::io {

struct EventPoolSettings {
  std::size_t size = 1;
  ThreadFactorySettings factory{.group = "event", .name_pattern = "event-%t"};
  Duration overstay = std::chrono::milliseconds(100);  ///< an event that takes longer is logged
  bool allows_leases = false;
};

/// Lag is how long after its time a posted function or an alarm began.
struct EventLoopStatus {
  std::uint64_t events = 0;
  std::uint64_t overstays = 0;
  Duration longest_event{};
  Duration last_lag{};
  Duration longest_lag{};
};

/// One event thread.
class EventLoop {
 public:
  /// Times a handler on the loop's own thread. `what` reads like "reading a request", and outlives the guard.
  class Event {
   public:
    Event(EventLoop& loop, std::string_view what, TimePoint now = Clock::now())
        : loop_(loop), what_(what), started_(now) {}
    ~Event() { loop_.record_event(what_, started_, Clock::now()); }
    Event(const Event&) = delete;
    Event& operator=(const Event&) = delete;

   private:
    EventLoop& loop_;
    std::string_view what_;
    TimePoint started_;
  };

  EventLoop(ThreadFactory& factory, const EventPoolSettings& settings, Logger log);
  ~EventLoop();

  /// The calling thread's loop; null on other threads.
  static EventLoop* current();

  Poller& poller() { return poller_; }

  /// Runs `function` on the loop's thread at the end of a pass, in the order posted. After stop() it is only destroyed,
  /// with the loop.
  void post(std::function<void()> function) EXCLUDES(mutex_);

  /// Own thread only.
  void record_lag(Duration lag);

  /// Own thread only. At the end of this pass, lends the loop and calls `on_lent`. `on_back` is posted after the loan.
  /// Null, with nothing done, unless it is asked twice within a term and no recent borrower has left the loop alone.
  std::shared_ptr<LoopLease> request_lease(TimePoint now, std::function<void()> on_granted,
                                           std::function<void()> on_ended);

  void set_overstay(Duration overstay) { overstay_.store(overstay, std::memory_order_relaxed); }
  EventLoopStatus status() const;

  /// Returns when the thread has ended. Objects that use poller() may be destroyed afterwards. For the loop's owner.
  void stop();

 private:
  friend class LoopLease;

  struct Posted {
    std::function<void()> function;
    TimePoint time;
  };

  void run();
  /// Waits for events, and handles them and what has been posted.
  void run_pass();
  void run_posted() EXCLUDES(mutex_);
  template <typename Handler>
  void log_exceptions(const Handler& handler);
  void wait_out_lease();
  void record_event(std::string_view what, TimePoint started, TimePoint ended);

  const Logger log_;
  const bool allows_leases_;
  Poller poller_;
  const TimerFd lease_timer_;
  std::atomic<Duration> overstay_;
  std::atomic<bool> is_stopped_{false};

  Mutex mutex_;
  std::vector<Posted> posted_ GUARDED_BY(mutex_);
  std::atomic<bool> has_posted_{false};  ///< written under the mutex

  // Only the loop's thread writes these.
  std::atomic<std::uint64_t> events_{0};
  std::atomic<std::uint64_t> overstays_{0};
  std::atomic<Duration> longest_event_{};
  std::atomic<Duration> last_lag_{};
  std::atomic<Duration> longest_lag_{};
  /// A machine that is short of CPU makes many events overstay, and a line for each would add to its load.
  Throttle overstay_warnings_{std::chrono::seconds(1)};
  std::vector<Posted> due_;
  std::shared_ptr<LoopLease> lease_;
  std::function<void()> on_granted_;
  std::function<void()> on_ended_;
  TimePoint last_asked_{};
  TimePoint no_lease_until_{};

  Thread thread_;
};

class EventPool {
 public:
  /// Throws std::system_error.
  explicit EventPool(const EventPoolSettings& settings = {}, const Logger& log = {});

  std::size_t size() const { return loops_.size(); }
  EventLoop& loop(std::size_t index) { return *loops_.at(index); }
  /// Each loop in turn.
  EventLoop& next() { return *loops_[turn_.fetch_add(1, std::memory_order_relaxed) % loops_.size()]; }

  void set_overstay(Duration overstay);
  std::vector<EventLoopStatus> status() const;
  void stop();

 private:
  std::vector<std::unique_ptr<EventLoop>> loops_;
  std::atomic<std::size_t> turn_{0};
};

}  // namespace reeve::io
