#include "server/threads/event_pool.hpp"

#include <algorithm>
#include <exception>
#include <utility>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>

#include "server/support/logging/log_patience.hpp"

namespace reeve::threads {
namespace {

thread_local EventLoop* this_loop = nullptr;

/// A machine that is short of CPU makes many events overstay, and a line for each would add to its load.
constexpr auto between_overstay_lines = std::chrono::seconds(1);

void raise_to(std::atomic<Duration>& longest, Duration span) {
  if (span > longest.load(std::memory_order_relaxed)) longest.store(span, std::memory_order_relaxed);
}

}  // namespace

EventLoop::EventLoop(ThreadFactory& factory, Duration overstay, Logger log)
    : log_(std::move(log)),
      context_(std::make_unique<boost::asio::io_context>(1)),
      overstay_(overstay),
      thread_(factory.start([this] { run(); })) {}

EventLoop::~EventLoop() { stop(); }

EventLoop* EventLoop::current() { return this_loop; }

void EventLoop::run() {
  this_loop = this;
  may_wait_for_log = false;
  const auto keep_running = boost::asio::make_work_guard(*context_);
  while (!context_->stopped()) {
    try {
      context_->run();
    } catch (const std::exception& error) {
      log_.error("an event failed: {}", error.what());
    }
  }
}

void EventLoop::stop() {
  context_->stop();
  thread_.join();
}

void EventLoop::post(std::function<void()> function) {
  boost::asio::post(*context_, [this, function = std::move(function), posted = Clock::now()] {
    const TimePoint now = Clock::now();
    record_lag(now - posted);
    const Event event{*this, "a posted function", now};
    function();
  });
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
  if (ended < quiet_until_) return;
  quiet_until_ = ended + between_overstay_lines;
  log_.warn("an event overstayed: {} held its event thread for {:.0f} ms ({} so far on this thread)", what,
            to_milliseconds(took), overstays);
}

EventLoopStatus EventLoop::status() const { return {events_, overstays_, longest_event_, last_lag_, longest_lag_}; }

EventPool::EventPool(const EventPoolSettings& settings, const Logger& log) {
  ThreadFactory factory{settings.factory, log};
  while (loops_.size() < std::max<std::size_t>(settings.size, 1)) {
    loops_.push_back(std::make_unique<EventLoop>(factory, settings.overstay, log));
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

}  // namespace reeve::threads
