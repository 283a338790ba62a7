// Calls a function at a time. All that waits for a time shares one queue, so a pending alarm costs a tree node and
// no thread. Thread-safe. The clock's mutex is a leaf, and is not held in a callback.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <thread>
#include <utility>

#include "server/support/clock.hpp"
#include "server/support/mutex.hpp"

namespace reeve::io {

class Alarm;

/// The queue of alarms. It has no thread and reads no clock: a subclass supplies both. It outlives its alarms.
class AlarmClock {
 public:
  AlarmClock(const AlarmClock&) = delete;
  AlarmClock& operator=(const AlarmClock&) = delete;
  virtual ~AlarmClock() = default;

  virtual TimePoint now() const = 0;
  std::size_t pending() const;

 protected:
  AlarmClock() = default;

  /// Rings alarms that are due, earliest first and equal times in the order set. It stops after a batch, so that
  /// other events get their turn, and ends by asking for the next call. It does that also if a callback throws, and
  /// then
  /// passes the exception on. Only one thread at a time may call it.
  void ring(TimePoint now);

 private:
  friend class Alarm;
  using Queue = std::multimap<TimePoint, Alarm*>;

  /// Asks for a call of ring() at `time`, instead of any asked for before. Called under the clock's mutex.
  virtual void ring_at(TimePoint time) = 0;

  void ask_for_next_ring() REQUIRES(mutex_);
  Alarm* take_due(TimePoint now) REQUIRES(mutex_);
  void remove(Alarm& alarm) REQUIRES(mutex_);

  mutable Mutex mutex_;
  Condition rung_;
  Queue queue_ GUARDED_BY(mutex_);
  TimePoint asked_for_ GUARDED_BY(mutex_) = never;
  const Alarm* ringing_ GUARDED_BY(mutex_) = nullptr;
  std::thread::id ringer_ GUARDED_BY(mutex_);
};

class Alarm {
 public:
  /// `callback` runs on the clock's event thread: it must not block or run application code. It may set,
  /// cancel or, as its last act, destroy its alarm.
  Alarm(AlarmClock& clock, std::function<void()> callback) : clock_(clock), callback_(std::move(callback)) {}
  ~Alarm() { cancel(); }
  Alarm(const Alarm&) = delete;
  Alarm& operator=(const Alarm&) = delete;

  /// Rings once at `time`, instead of at any time set before; `never` unsets. Does not wait.
  void set(TimePoint time);

  /// Unsets, and waits for a callback that runs on another thread: hold no lock that the callback takes.
  void cancel();

 private:
  friend class AlarmClock;

  AlarmClock& clock_;
  const std::function<void()> callback_;
  std::optional<AlarmClock::Queue::iterator> place_;  ///< guarded by the clock's mutex
};

}  // namespace reeve::io
