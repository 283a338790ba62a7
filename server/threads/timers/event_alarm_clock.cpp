#include "server/threads/timers/event_alarm_clock.hpp"

#include <algorithm>
#include <atomic>

#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>

namespace reeve::threads {

/// The part that the loop's handlers share, and that may therefore outlive the clock.
class EventAlarmClock::Driver : public std::enable_shared_from_this<Driver> {
 public:
  Driver(EventLoop& loop, EventAlarmClock& clock) : loop_(loop), timer_(loop.context()), clock_(&clock) {}

  /// What the loop's own thread posts may be overtaken by what another posts later, so each handler takes the latest
  /// time.
  void ring_at(TimePoint time) {
    wanted_ = time;
    boost::asio::post(loop_.context(), [self = shared_from_this()] { self->wait_until(self->wanted_); });
  }

  void detach() {
    const Lock lock{mutex_};
    clock_ = nullptr;
    ring_at(never);
  }

 private:
  void wait_until(TimePoint time) {
    timer_.cancel();
    if (time == never) return;
    timer_.expires_at(std::max(time, Clock::now()));  // an alarm set in the past is not the loop's lag
    timer_.async_wait([self = shared_from_this(), due = timer_.expiry()](const boost::system::error_code& error) {
      if (!error) self->expire(due);
    });
  }

  void expire(TimePoint due) {
    const TimePoint now = Clock::now();
    loop_.record_lag(now - due);
    const EventLoop::Event event{loop_, "timer expiry", now};
    const Lock lock{mutex_};
    if (clock_ != nullptr) clock_->ring(now);
  }

  EventLoop& loop_;
  boost::asio::steady_timer timer_;  ///< the loop's thread only
  std::atomic<TimePoint> wanted_{never};

  Mutex mutex_;
  EventAlarmClock* clock_ GUARDED_BY(mutex_);
};

EventAlarmClock::EventAlarmClock(EventLoop& loop) : driver_(std::make_shared<Driver>(loop, *this)) {}

EventAlarmClock::~EventAlarmClock() { driver_->detach(); }

void EventAlarmClock::ring_at(TimePoint time) { driver_->ring_at(time); }

}  // namespace reeve::threads
