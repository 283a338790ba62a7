#include "server/io/alarm.hpp"

namespace reeve::io {

std::size_t AlarmClock::pending() const {
  const Lock lock{mutex_};
  return queue_.size();
}

void AlarmClock::ring(TimePoint now) {
  constexpr int batch = 256;
  for (int rung = 0;; ++rung) {
    Alarm* due = nullptr;
    {
      const Lock lock{mutex_};
      due = rung < batch ? take_due(now) : nullptr;
      ringing_ = due;
      ringer_ = std::this_thread::get_id();
      rung_.notify_all();
      if (due == nullptr) {
        ask_for_next_ring();
        return;
      }
    }
    try {
      due->callback_();
    } catch (...) {
      const Lock lock{mutex_};
      ringing_ = nullptr;
      rung_.notify_all();
      ask_for_next_ring();
      throw;
    }
  }
}

void AlarmClock::ask_for_next_ring() {
  asked_for_ = queue_.empty() ? never : queue_.begin()->first;
  ring_at(asked_for_);
}

Alarm* AlarmClock::take_due(TimePoint now) {
  if (queue_.empty() || queue_.begin()->first > now) return nullptr;
  Alarm* due = queue_.begin()->second;
  remove(*due);
  return due;
}

void AlarmClock::remove(Alarm& alarm) {
  if (alarm.place_) queue_.erase(*alarm.place_);
  alarm.place_.reset();
}

void Alarm::set(TimePoint time) {
  const Lock lock{clock_.mutex_};
  clock_.remove(*this);
  if (time == never) return;
  place_ = clock_.queue_.emplace(time, this);
  if (time < clock_.asked_for_) {
    clock_.asked_for_ = time;
    clock_.ring_at(time);
  }
}

void Alarm::cancel() {
  const Lock lock{clock_.mutex_};
  clock_.remove(*this);
  while (clock_.ringing_ == this && clock_.ringer_ != std::this_thread::get_id()) {
    clock_.rung_.wait(clock_.mutex_);
    clock_.remove(*this);  // the callback may have set it again
  }
}

}  // namespace reeve::io
