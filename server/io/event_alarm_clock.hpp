// The server's alarm clock: real time, ringing on an event thread. With nothing pending it does not wake up.
#pragma once

#include <memory>

#include "server/io/alarm.hpp"
#include "server/io/event_pool.hpp"

namespace reeve::io {

/// Destroy it after its alarms and before its loop, which may be running or stopped.
class EventAlarmClock final : public AlarmClock {
 public:
  explicit EventAlarmClock(EventLoop& loop);
  ~EventAlarmClock() override;

  TimePoint now() const override { return Clock::now(); }

 private:
  class Driver;

  void ring_at(TimePoint time) override;

  std::shared_ptr<Driver> driver_;
};

}  // namespace reeve::io
