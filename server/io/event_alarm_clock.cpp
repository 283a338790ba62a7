#include "server/io/event_alarm_clock.hpp"

#include <algorithm>
#include <atomic>

namespace reeve::io {

/// The part that the loop uses, and that may therefore outlive the clock.
class EventAlarmClock::Driver {
 public:
  Driver(EventLoop& loop, EventAlarmClock& clock)
      : loop_(loop), clock_(&clock), timer_(loop.poller(), [this] { expire(); }) {}

  void ring_at(TimePoint time) {
    time = std::max(time, Clock::now());  // an alarm set in the past is not the loop's lag
    due_ = time;
    timer_.set(time);
  }

  static void detach(const std::shared_ptr<Driver>& driver) {
    const Lock lock{driver->mutex_};
    driver->clock_ = nullptr;
    driver->loop_.post([driver] { driver->timer_.close(); });
  }

 private:
  void expire() {
    const TimePoint now = Clock::now();
    if (const TimePoint due = due_; due <= now) loop_.record_lag(now - due);
    const EventLoop::Event event{loop_, "timer expiry", now};
    const Lock lock{mutex_};
    if (clock_ != nullptr) clock_->ring(now);
  }

  EventLoop& loop_;
  std::atomic<TimePoint> due_{never};

  Mutex mutex_;
  EventAlarmClock* clock_ GUARDED_BY(mutex_);

  PollerTimer timer_;
};

EventAlarmClock::EventAlarmClock(EventLoop& loop) : driver_(std::make_shared<Driver>(loop, *this)) {}

EventAlarmClock::~EventAlarmClock() { Driver::detach(driver_); }

void EventAlarmClock::ring_at(TimePoint time) { driver_->ring_at(time); }

}  // namespace reeve::io
