// Where requests wait, on no thread, while an isolated application's process is replaced. The limits of the work
// manager or pool that a request was meant for hold here too. Thread-safe, and no call blocks.
#pragma once

#include <cstddef>
#include <list>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>

#include "server/containers/binding.hpp"
#include "server/io/alarm.hpp"
#include "server/scheduler/refusal.hpp"
#include "server/support/mutex.hpp"

namespace reeve::containers {

class RestartQueue {
 public:
  class Waiter {
   public:
    /// False once its client has gone. Called under the queue's mutex.
    virtual bool is_wanted() const noexcept = 0;

    /// Ends the wait, on any thread and with no lock held. Without a refusal, the waiter should now look for the new
    /// process. Must not block.
    virtual void resume(std::optional<scheduler::Refusal> refusal) noexcept = 0;

   protected:
    ~Waiter() = default;
  };

  explicit RestartQueue(io::AlarmClock& clock) : clock_(clock), alarm_(clock, [this] { expire(); }) {}

  /// The waiter is resumed exactly once, unless it is withdrawn. That happens within this call if the queue is closed
  /// or full.
  void wait(Waiter& waiter, const Binding::QueueLimits& limits) EXCLUDES(mutex_);

  /// Takes out a waiter that is no longer wanted. False if it is wanted, or does not wait here.
  bool withdraw(Waiter& waiter) EXCLUDES(mutex_);

  /// Resumes all who wait, in order.
  void resume_all() EXCLUDES(mutex_);

  /// As resume_all(), and later waiters are resumed at once.
  void close() EXCLUDES(mutex_);

  std::size_t size() const EXCLUDES(mutex_);

 private:
  struct Entry {
    Waiter* waiter;
    TimePoint deadline;
    std::size_t* count;  ///< in counts_
  };

  void expire() EXCLUDES(mutex_);
  void move_out(std::list<Entry>::iterator entry, std::list<Entry>& into) REQUIRES(mutex_);

  io::AlarmClock& clock_;

  mutable Mutex mutex_;
  std::list<Entry> entries_ GUARDED_BY(mutex_);
  std::unordered_map<const Waiter*, std::list<Entry>::iterator> places_ GUARDED_BY(mutex_);
  std::map<std::string, std::size_t> counts_ GUARDED_BY(mutex_);  ///< by the name of the limit that they share
  TimePoint next_expiry_ GUARDED_BY(mutex_) = never;
  bool is_closed_ GUARDED_BY(mutex_) = false;

  io::Alarm alarm_;
};

}  // namespace reeve::containers
