// An event loop notices network readiness, timer expiry and operator commands. What runs on it takes microseconds,
// never blocks and is never application code. Thread-safe. An idle loop does not wake up.
//
// A *pass* waits for events, handles them, and then runs the functions that were posted. One thread at a time runs
// passes: the loop's event thread, or a worker that has leased the loop. "Own thread" below means whichever that is.
#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "server/io/lease_manager.hpp"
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

  /// Own thread only. Runs `function` last of all in this pass, so on the calling thread.
  void at_end_of_pass(std::function<void()> function) { at_end_of_pass_.push_back(std::move(function)); }

  /// Own thread only. This pass has read requests, which are urgent unless all of them have to wait in any case. While
  /// none has been urgent for a millisecond, the event thread pauses briefly after such a pass. It then reads several
  /// requests at a time, instead of being woken for each and pre-empting a worker.
  void note_requests(bool are_urgent, TimePoint now);

  /// Own thread only.
  void record_lag(Duration lag);

  /// Own thread only. See LeaseManager::request(). `on_ended` runs on the loop.
  std::shared_ptr<LoopLease> request_lease(TimePoint now, std::function<void()> on_granted,
                                           std::function<void()> on_ended);
  /// Own thread only. Whether that thread is a lease holder, and not the event thread.
  bool is_leased() const { return leases_.is_leased(); }

  void set_overstay(Duration overstay) { overstay_.store(overstay, std::memory_order_relaxed); }
  EventLoopStatus status() const;

  /// Returns when the thread has ended. Objects that use poller() may be destroyed afterwards. For the loop's owner.
  void stop();

 private:
  struct Posted {
    std::function<void()> function;
    TimePoint time;
  };

  void run();

  void run_pass();
  void run_posted() EXCLUDES(mutex_);
  template <typename Handler>
  void log_exceptions(const Handler& handler);

  void record_event(std::string_view what, TimePoint started, TimePoint ended);

  const Logger log_;
  const bool allows_leases_;
  Poller poller_;
  std::atomic<bool> is_stopped_{false};
  LeaseManager leases_;
  std::atomic<Duration> overstay_;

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
  TimePoint last_urgent_;
  bool pauses_after_pass_ = false;
  std::vector<Posted> due_;
  std::deque<std::function<void()>> at_end_of_pass_;

  Thread thread_;
};

}  // namespace reeve::io
