#include "server/io/event_pool.hpp"

#include <algorithm>
#include <exception>
#include <utility>

#include "server/support/log_patience.hpp"

namespace reeve::io {
namespace {

thread_local EventLoop* this_loop = nullptr;

/// Long enough for the pool to have learned that what held up the last borrower is not brief.
constexpr auto pause_after_neglect = std::chrono::milliseconds(10);

void raise_to(std::atomic<Duration>& longest, Duration span) {
  if (span > longest.load(std::memory_order_relaxed)) longest.store(span, std::memory_order_relaxed);
}

}  // namespace

EventLoop::EventLoop(ThreadFactory& factory, const EventPoolSettings& settings, Logger log)
    : log_(std::move(log)),
      allows_leases_(settings.allows_leases),
      overstay_(settings.overstay),
      thread_(factory.start([this] { run(); })) {}

EventLoop::~EventLoop() { stop(); }

EventLoop* EventLoop::current() { return this_loop; }

void EventLoop::run() {
  while (!is_stopped_) {
    run_pass();
    if (lease_) wait_out_lease();
  }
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
  // A loan for a lone request would only add the wake-ups that end it.
  const bool is_busy = now - std::exchange(last_asked_, now) < LoopLease::term;
  if (!allows_leases_ || lease_ || !is_busy || now < no_lease_until_) return nullptr;
  on_granted_ = std::move(on_granted);
  on_ended_ = std::move(on_ended);
  return lease_ = std::make_shared<LoopLease>(*this);
}

void EventLoop::wait_out_lease() {
  lease_->begin();
  std::exchange(on_granted_, nullptr)();
  if (lease_->await_end()) no_lease_until_ = Clock::now() + pause_after_neglect;
  lease_.reset();
  post(std::exchange(on_ended_, nullptr));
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

EventPool::EventPool(const EventPoolSettings& settings, const Logger& log) {
  ThreadFactory factory{settings.factory, log};
  while (loops_.size() < std::max<std::size_t>(settings.size, 1)) {
    loops_.push_back(std::make_unique<EventLoop>(factory, settings, log));
  }
}

void EventPool::set_overstay(Duration overstay) {
  for (const auto& loop : loops_) loop->set_overstay(overstay);
}

std::vector<EventLoopStatus> EventPool::status() const {
  std::vector<EventLoopStatus> all;
  all.reserve(loops_.size());
  for (const auto& loop : loops_) all.push_back(loop->status());
  return all;
}

void EventPool::stop() {
  for (const auto& loop : loops_) loop->stop();
}

}  // namespace reeve::io
