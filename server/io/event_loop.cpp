#include "server/io/event_loop.hpp"

#include <algorithm>
#include <exception>
#include <thread>
#include <utility>

#include "server/support/log_patience.hpp"

namespace reeve::io {
namespace {

constexpr Duration pause_between_passes = std::chrono::microseconds(200);

thread_local EventLoop* this_loop = nullptr;

void raise_to(std::atomic<Duration>& longest, Duration span) {
  if (span > longest.load(std::memory_order_relaxed)) longest.store(span, std::memory_order_relaxed);
}

}  // namespace

EventLoop::EventLoop(ThreadFactory& factory, const EventPoolSettings& settings, Logger log)
    : log_(std::move(log)),
      allows_leases_(settings.allows_leases),
      leases_(poller_, is_stopped_, [this] { run_pass(); }),
      overstay_(settings.overstay),
      thread_(factory.start([this] { run(); })) {}

EventLoop::~EventLoop() { stop(); }

EventLoop* EventLoop::current() { return this_loop; }

void EventLoop::run() {
  while (!is_stopped_) {
    run_pass();
    if (std::function<void()> on_ended = leases_.grant_and_wait()) post(std::move(on_ended));
    if (std::exchange(pauses_after_pass_, false) && !has_posted_) std::this_thread::sleep_for(pause_between_passes);
  }
}

void EventLoop::note_requests(bool are_urgent, TimePoint now) {
  if (are_urgent) last_urgent_ = now;
  pauses_after_pass_ = now - last_urgent_ > std::chrono::milliseconds(1);
}

template <typename Handler>
void EventLoop::log_exceptions(const Handler& handler) {
  try {
    handler();
  } catch (const std::exception& error) {
    log_.error("an event failed: {}", error.what());
  }
}

void EventLoop::run_pass() {
  this_loop = this;
  may_wait_for_log = false;
  poller_.poll(!has_posted_);
  for (bool more = true; more;) log_exceptions([&] { more = poller_.dispatch_next(); });
  if (has_posted_) run_posted();
  for (; !at_end_of_pass_.empty(); at_end_of_pass_.pop_front()) log_exceptions(at_end_of_pass_.front());
  may_wait_for_log = true;
  this_loop = nullptr;
}

void EventLoop::run_posted() {
  {
    const Lock lock{mutex_};
    due_.swap(posted_);
    has_posted_ = false;
  }
  for (Posted& posted : due_) {
    const TimePoint now = Clock::now();
    record_lag(now - posted.time);
    const Event event{*this, "a posted function", now};
    log_exceptions(std::exchange(posted.function, nullptr));
  }
  due_.clear();
}

void EventLoop::post(std::function<void()> function) {
  Posted posted{std::move(function), Clock::now()};
  const Lock lock{mutex_};  // the loop may be gone once that is released
  posted_.push_back(std::move(posted));
  if (!has_posted_.exchange(true) && this_loop != this) poller_.interrupt();
}

void EventLoop::stop() {
  is_stopped_ = true;
  poller_.interrupt();
  thread_.join();
}

std::shared_ptr<LoopLease> EventLoop::request_lease(TimePoint now, std::function<void()> on_granted,
                                                    std::function<void()> on_ended) {
  return allows_leases_ ? leases_.request(now, std::move(on_granted), std::move(on_ended)) : nullptr;
}

void EventLoop::record_lag(Duration lag) {
  last_lag_.store(lag, std::memory_order_relaxed);
  raise_to(longest_lag_, lag);
}

void EventLoop::record_event(std::string_view what, TimePoint started, TimePoint ended) {
  const Duration took = ended - started;
  events_.store(events_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  raise_to(longest_event_, took);
  if (took <= overstay_.load(std::memory_order_relaxed)) return;

  const std::uint64_t overstays = ++overstays_;
  if (!overstay_warnings_.allows(ended)) return;
  log_.warn("an event overstayed: {} held its event thread for {:.0f} ms ({} so far on this thread)", what,
            to_milliseconds(took), overstays);
}

EventLoopStatus EventLoop::status() const { return {events_, overstays_, longest_event_, last_lag_, longest_lag_}; }

}  // namespace reeve::io
