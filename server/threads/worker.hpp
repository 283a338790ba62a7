// A thread that may run application code, whichever pool it belongs to. Thread-safe where not said otherwise.
//
// Workers makes and owns them. A worker's mutex is a leaf, but Task::describe() is called under it.
#pragma once

#include <sys/types.h>

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "server/support/clock.hpp"
#include "server/support/mutex.hpp"
#include "server/support/thread_factory.hpp"
#include "server/threads/executor.hpp"
#include "server/threads/thread_snapshot.hpp"

namespace reeve::threads {

class ReportedWait;
class Workers;

/// Whoever may call unpark() after the thread has ended holds it by shared_from_this().
class Worker : public std::enable_shared_from_this<Worker> {
 public:
  Worker(Workers& registry, std::string pool) : registry_(registry), pool_(std::move(pool)) {}

  /// The calling thread's worker; null on other threads.
  static Worker* current();
  /// What the scheduler knows of the calling thread's innermost task; null outside a task of a work manager.
  static scheduler::Run* current_run();

  /// Calls task.run() in the task's call context, with the task on record for thread dumps and stuck detection. Own
  /// thread only. It nests when a thread that waits for a task runs that task itself.
  void run(Executor& executor, Task& task, TimePoint now);

  /// The innermost task that runs, and its executor; null between tasks. Own thread only.
  Task* task() const { return innermost() != nullptr ? &innermost()->task : nullptr; }
  Executor* executor() const;

  /// Keeps `library` alive until this thread has been joined, since per-thread destructors outlive a call. Own
  /// thread only; cheap when already held.
  void pin(const std::shared_ptr<const void>& library);

  /// True once a pinned library wants to unload. The pool then lets this thread end at its next task boundary, and
  /// starts another if there is work. Setting it also unparks.
  bool must_retire() const { return must_retire_.load(std::memory_order_acquire); }

  /// Sleeps until unpark() or the deadline; false on the deadline. An unpark() that came first is not lost.
  bool park(TimePoint deadline = never);
  void unpark();

  pid_t thread_id() const { return thread_id_.load(std::memory_order_relaxed); }

 private:
  friend class ReportedWait;
  friend class Workers;

  /// What other threads may read of a running task. It lives on the worker's stack.
  struct Frame {
    Executor& executor;
    Task& task;
    TimePoint started;
    std::uint64_t serial;
    TraceId trace;
    Frame* outer;
    bool stuck = false;
    const ReportedWait* wait = nullptr;
  };

  enum Parking : std::uint8_t { awake, unparked, asleep };

  Frame* innermost() const { return innermost_.load(std::memory_order_acquire); }
  void adopt_calling_thread();
  bool holds(const void* library) const;
  void report_wait(const ReportedWait* wait);
  void retire();
  bool mark_stuck(std::uint64_t serial);
  ThreadSnapshot snapshot(TimePoint now, Duration hogging_time) const;

  Workers& registry_;
  const std::string pool_;

  std::atomic<pid_t> thread_id_{0};
  std::atomic<bool> must_retire_{false};
  std::atomic<std::uint32_t> parking_{awake};  ///< a futex word

  // Only the thread itself writes these, under the mutex, so it may read them without.
  mutable Mutex mutex_;
  std::string name_;
  std::vector<std::shared_ptr<const void>> pins_;

  std::atomic<Frame*> innermost_{nullptr};  ///< a frame is added without the mutex, and taken away under it
  std::uint64_t runs_ = 0;

  Thread thread_;  ///< the registry's to set and to join
};

}  // namespace reeve::threads
