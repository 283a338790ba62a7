// The threads of a named pool, and the one mutex that guards the whole pool. The NamedPool, its executors and its
// threads share it. It carries out what PoolPolicy and PoolQueue decide. Thread-safe, and internal to this folder.
//
// The mutex is held in no call of a task or of a hand-off executor. Idle threads form a stack, so the most recently
// used one is reused and the others time out. At most one wake-up is in flight: a thread that takes a task wakes the
// next if there is more to do, so a burst costs its submitter one system call.
#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "server/scheduler/held_place.hpp"
#include "server/scheduler/intrusive_list.hpp"
#include "server/support/mutex.hpp"
#include "server/threads/named/named_pool.hpp"
#include "server/threads/named/pool_queue.hpp"

namespace reeve::threads {

/// A thread that is blocked in submit(). It lives on that thread's stack.
struct BlockedSubmitter {
  bool is_own_thread = false;
  bool released = false;
  std::optional<Refusal> refusal;
  Condition condition;
};

class PoolEngine : public std::enable_shared_from_this<PoolEngine> {
 public:
  PoolEngine(Workers& workers, std::string name, const NamedPoolSettings& settings,
             std::shared_ptr<ThreadFactory> factory, Logger log);

  const std::string& name() const { return name_; }
  void configure(const NamedPoolSettings& settings, std::shared_ptr<ThreadFactory> factory);
  void wind_down();
  NamedPoolStatus status() const;
  std::vector<accounts::Statement> statements() const;
  /// For the version of `asking`, or for the pool as a whole if that is null.
  PoolWhy why(const PoolExecutor* asking) const;

  void add(PoolExecutor& executor, const accounts::Owner& owner);
  void remove(PoolExecutor& executor);
  void set_hand_off(PoolExecutor& executor, std::shared_ptr<Executor> hand_off);
  std::optional<Refusal> refusal_now(PoolExecutor& executor, const Task& task);
  std::optional<Refusal> submit(PoolExecutor& executor, Task& task, WhenFull when_full);
  bool withdraw(PoolExecutor& executor, Task& task);
  bool run_here(PoolExecutor& executor, Task& task);
  CapacityHold hold_capacity(PoolExecutor& executor, Task& running);
  void release_place(PoolExecutor& executor, scheduler::HeldPlace& place);
  void close(PoolExecutor& executor);
  ExecutorCounters counters(const PoolExecutor& executor) const;

 private:
  struct PoolThread {
    std::shared_ptr<Worker> worker;  ///< null until the thread has begun
    std::uint64_t generation = 0;
    std::optional<PoolEntry> entry;  ///< the task that it has claimed
    bool is_orphan = false;  ///< the executor of that task has been closed, so the thread counts against no limit
    scheduler::ListHook<PoolThread> idle_hook;
  };

  /// Unparks when destroyed. Declare it before the lock, so that the system call is made after the unlock.
  struct Wakeup {
    std::shared_ptr<Worker> worker;
    ~Wakeup() {
      if (worker) worker->unpark();
    }
  };

  // Admission, in pool_admission.cpp.
  std::optional<Refusal> check_open(PoolExecutor& executor) const REQUIRES(mutex_);
  PoolDecision decide(const PoolExecutor& executor) const REQUIRES(mutex_);
  void count_rejection(PoolExecutor& executor, bool is_handed_off) REQUIRES(mutex_);
  PoolDecision try_to_admit(PoolEntry entry) REQUIRES(mutex_);
  void admit_blocked() REQUIRES(mutex_);
  bool admit_one_blocked() REQUIRES(mutex_);
  std::optional<Refusal> wait_for_room(PoolEntry entry, WhenFull when_full) REQUIRES(mutex_);
  void release(PoolEntry& entry, std::optional<Refusal> refusal) REQUIRES(mutex_);
  /// Takes out a task that is queued or blocked. With `only_if_abandoned`, a task that is still wanted stays.
  std::optional<PoolEntry> extract(const PoolExecutor& executor, const Task& task, bool only_if_abandoned)
      REQUIRES(mutex_);

  // The threads, in pool_threads.cpp.
  bool is_own_thread() const REQUIRES(mutex_);
  bool start_thread(const std::optional<PoolEntry>& first) REQUIRES(mutex_);
  void serve(PoolThread& self) EXCLUDES(mutex_);
  std::optional<PoolEntry> wait_for_task(PoolThread& self) EXCLUDES(mutex_);
  bool try_to_leave(const PoolThread& self, TimePoint idle_since, TimePoint now) REQUIRES(mutex_);
  bool is_outdated(const PoolThread& self) const REQUIRES(mutex_);
  TimePoint idle_deadline(TimePoint idle_since) const REQUIRES(mutex_);
  std::optional<PoolEntry> take(PoolThread& self, TimePoint now) REQUIRES(mutex_);
  void assign(PoolThread& thread, TimePoint now) REQUIRES(mutex_);
  void unassign(PoolThread& thread) REQUIRES(mutex_);
  void make_orphans(const PoolExecutor& executor) REQUIRES(mutex_);
  void claim(PoolEntry& entry, TimePoint now) REQUIRES(mutex_);
  void record_end(const PoolEntry& entry, TimePoint now) REQUIRES(mutex_);
  /// Call it after any change. It admits blocked tasks that now have room, starts the threads that are needed, and
  /// returns the worker to wake, if any.
  std::shared_ptr<Worker> dispatch() REQUIRES(mutex_);
  void wake_all() REQUIRES(mutex_);

  PoolLoad load() const REQUIRES(mutex_) { return queue_.load(threads_, busy_); }

  Workers& workers_;
  const std::string name_;
  const Logger log_;

  mutable Mutex mutex_;
  PoolPolicy policy_ GUARDED_BY(mutex_);
  PoolQueue queue_ GUARDED_BY(mutex_);
  std::list<PoolThread> all_threads_ GUARDED_BY(mutex_);
  scheduler::IntrusiveList<PoolThread, &PoolThread::idle_hook> idle_ GUARDED_BY(mutex_);
  std::size_t threads_ GUARDED_BY(mutex_) = 0;  ///< neither this nor the next includes orphans
  std::size_t busy_ GUARDED_BY(mutex_) = 0;
  std::size_t orphans_ GUARDED_BY(mutex_) = 0;
  std::size_t own_threads_blocked_ GUARDED_BY(mutex_) = 0;
  std::uint64_t generation_ GUARDED_BY(mutex_) = 0;  ///< counts changes of the factory
  bool winding_down_ GUARDED_BY(mutex_) = false;
  bool cannot_start_threads_ GUARDED_BY(mutex_) = false;
  std::shared_ptr<ThreadFactory> factory_ GUARDED_BY(mutex_);
  std::vector<PoolExecutor*> executors_ GUARDED_BY(mutex_);
  NamedPoolStatus totals_ GUARDED_BY(mutex_);  ///< the settings, and the counts that only grow; status() adds the rest
};

}  // namespace reeve::threads
