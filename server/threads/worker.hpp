// A thread that may run application code, whichever pool it belongs to.
#pragma once

#include <sys/types.h>

#include <functional>
#include <memory>

#include "server/support/clock.hpp"
#include "server/threads/executor.hpp"

namespace reeve::threads {

class Worker {
 public:
  /// The calling thread's worker; null on other threads.
  static Worker* current();

  /// Runs task.run(), with the task on record for thread dumps, stuck detection and log lines. Own thread only; it
  /// nests when a waiter runs its own work.
  void run(Executor& executor, Task& task, TimePoint now);

  /// Keeps `library` alive until this thread has been joined, since per-thread destructors outlive a call. Own
  /// thread only; cheap when already held.
  void pin(const std::shared_ptr<const void>& library);

  /// True once a pinned library wants to unload. The pool then lets this thread end at its next task boundary, and
  /// starts another if there is work. Setting it also unparks.
  bool must_retire() const;

  /// Sleeps until unpark() or the deadline; false on the deadline. An unpark() that came first is not lost.
  bool park(TimePoint deadline = never);
  void unpark();

  pid_t thread_id() const;
};

}  // namespace reeve::threads
