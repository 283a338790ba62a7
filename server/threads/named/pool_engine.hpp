// The threads and the queue of a named pool, shared by its handle, its lanes and its threads. Thread-safe.
//
// One mutex, held in no call of a task or of a hand-off executor. Idle threads form a stack, so the warmest is reused
// and the coldest times out. At most one wake-up is in flight: a thread that takes a task wakes the next if there is
// more, so a burst costs its submitter one system call.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "server/support/mutex.hpp"
#include "server/threads/named/named_pool.hpp"

namespace reeve::threads {

class PoolEngine : public std::enable_shared_from_this<PoolEngine> {
 public:
  PoolEngine(Workers& workers, std::string name, const NamedPoolSettings& settings,
             std::shared_ptr<ThreadFactory> factory, Logger log);

  const std::string& name() const { return name_; }
  void configure(const NamedPoolSettings& settings, std::shared_ptr<ThreadFactory> factory);
  void wind_down();
  NamedPoolStatus status() const;
  PoolWhy why() const;

  void add(PoolExecutor& executor);
  void remove(PoolExecutor& executor);
  void set_hand_off(PoolExecutor& executor, std::shared_ptr<Executor> hand_off);
  std::optional<Refusal> submit(PoolExecutor& executor, Task& task, WhenFull when_full);
  bool withdraw(PoolExecutor& executor, Task& task);
  bool run_here(PoolExecutor& executor, Task& task);
  void close(PoolExecutor& executor);
  ExecutorCounters counters(const PoolExecutor& executor) const;

 private:
  /// A thread that is blocked in submit().
  struct Submitter {
    bool is_own_thread = false;
    bool released = false;
    std::optional<Refusal> refusal;
    Condition condition;
  };

  struct Entry {
    Task* task = nullptr;
    PoolExecutor* executor = nullptr;
    TimePoint since;  ///< of its waiting, and once it has been claimed, of its running
    Submitter* submitter = nullptr;
    bool had_to_wait = false;
    bool abandoned = false;
  };

  /// One of the pool's threads. It lives on that thread's stack.
  struct PoolThread {
    std::shared_ptr<Worker> worker;
    std::uint64_t generation = 0;
    bool parked = false;
  };

  /// Unparks when destroyed. Declared before the lock, it keeps the system call out of it.
  struct Wakeup {
    std::shared_ptr<Worker> worker;
    ~Wakeup() {
      if (worker) worker->unpark();
    }
  };

  // Admission, in pool_admission.cpp.
  PoolDecision try_to_admit(Entry entry) REQUIRES(mutex_);
  void admit_blocked() REQUIRES(mutex_);
  std::optional<Refusal> wait_for_room(Entry entry, WhenFull when_full) REQUIRES(mutex_);
  void release(Entry& entry, std::optional<Refusal> refusal) REQUIRES(mutex_);
  std::optional<Entry> extract(const PoolExecutor& executor, const Task& task) REQUIRES(mutex_);

  // The threads, in pool_threads.cpp.
  bool is_own_thread() const;
  bool start_thread(std::optional<Entry> first) REQUIRES(mutex_);
  void serve(PoolThread& self, std::optional<Entry> entry);
  std::optional<Entry> wait_for_task(PoolThread& self);
  bool try_to_leave(const PoolThread& self, TimePoint idle_since, TimePoint now) REQUIRES(mutex_);
  bool is_outdated(const PoolThread& self) const REQUIRES(mutex_);
  TimePoint idle_deadline(TimePoint idle_since) const REQUIRES(mutex_);
  std::optional<Entry> take(TimePoint now) REQUIRES(mutex_);
  void claim(Entry& entry, TimePoint now) REQUIRES(mutex_);
  void record_end(const Entry& entry, TimePoint now) REQUIRES(mutex_);
  /// Restores what must hold after any change: nothing waits for room or for a thread that it could have.
  std::shared_ptr<Worker> dispatch() REQUIRES(mutex_);
  void wake_all() REQUIRES(mutex_);

  PoolLoad load() const REQUIRES(mutex_) { return {threads_, busy_, queue_.size()}; }

  Workers& workers_;
  const std::string name_;
  const Logger log_;

  mutable Mutex mutex_;
  PoolPolicy policy_ GUARDED_BY(mutex_);
  std::deque<Entry> queue_ GUARDED_BY(mutex_);
  std::deque<Entry> blocked_ GUARDED_BY(mutex_);
  std::vector<PoolThread*> parked_ GUARDED_BY(mutex_);
  std::size_t threads_ GUARDED_BY(mutex_) = 0;
  std::size_t busy_ GUARDED_BY(mutex_) = 0;
  std::size_t own_threads_blocked_ GUARDED_BY(mutex_) = 0;
  std::uint64_t generation_ GUARDED_BY(mutex_) = 0;  ///< of the factory
  bool winding_down_ GUARDED_BY(mutex_) = false;
  bool cannot_start_threads_ GUARDED_BY(mutex_) = false;
  std::shared_ptr<ThreadFactory> factory_ GUARDED_BY(mutex_);
  std::vector<PoolExecutor*> executors_ GUARDED_BY(mutex_);
  NamedPoolStatus totals_ GUARDED_BY(mutex_);  ///< the settings and what only grows; status() adds the rest
};

}  // namespace reeve::threads
