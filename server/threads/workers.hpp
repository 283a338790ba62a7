// The registry of every thread that may run application code. It starts them, joins them when they end, and only then
// drops the libraries that they pinned. Thread-safe.
//
// Its mutex comes after any pool's, so spawn() may be called under one. It is never held with a worker's.
#pragma once

#include <atomic>
#include <cstddef>
#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "server/support/mutex.hpp"
#include "server/support/thread_factory.hpp"
#include "server/threads/thread_snapshot.hpp"
#include "server/threads/worker.hpp"

namespace reeve::threads {

class Workers {
 public:
  Workers();
  /// Waits for every worker to end, so the pools go first.
  ~Workers();

  /// Runs `body` on a new worker, which ends with it. `pool` is for thread dumps, and defaults to the factory's
  /// group. Throws std::system_error.
  void spawn(ThreadFactory& factory, std::function<void(Worker&)> body, std::string pool = {});

  /// Sets must_retire() on each worker that has pinned `library`.
  void retire_holders(const void* library);

  /// How many threads keep `library` loaded.
  std::size_t count_holders(const void* library) const;

  /// Oldest thread first. Calls Task::describe(): hold no lock that it may take.
  std::vector<ThreadSnapshot> snapshot(TimePoint now = Clock::now()) const;

  /// Workers that have not yet been joined.
  std::size_t size() const;

  /// False if some worker has still not been joined at the deadline.
  bool wait_until_empty(TimePoint deadline = never);

 private:
  friend class StuckWatch;
  friend class Worker;

  /// `observer` hears when a task that was marked as stuck ends. It must not block.
  void set_observer(std::function<void()> observer);
  /// The observer also hears, once, of the next task to start. A task that it does not hear of is in any snapshot
  /// taken after this call, unless it has ended.
  void observe_next_task(bool wanted) { observe_next_task_.store(wanted); }
  /// False if the task has ended.
  bool mark_stuck(pid_t thread_id, std::uint64_t serial);
  void set_hogging_time(Duration time) { hogging_time_.store(time); }

  void note_task_started() {
    if (observe_next_task_.load(std::memory_order_relaxed) && observe_next_task_.exchange(false)) tell_observer();
  }
  void tell_observer();

  std::vector<std::shared_ptr<Worker>> all() const;
  void start(ThreadFactory& factory, std::function<void(Worker&)> body, std::string pool);
  void post(std::function<void()> function);
  void run_posted();
  void dispose_of(const std::shared_ptr<Worker>& worker);
  void join_and_forget(const std::shared_ptr<Worker>& worker);

  ThreadFactory unloaders_{{.group = "unload", .name_pattern = "unload-%t"}};
  std::atomic<bool> observe_next_task_{false};
  std::atomic<Duration> hogging_time_{Duration::max()};

  Mutex observer_mutex_;
  std::function<void()> observer_ GUARDED_BY(observer_mutex_);

  mutable Mutex mutex_;
  Condition has_posted_;
  Condition emptied_;
  std::vector<std::shared_ptr<Worker>> workers_ GUARDED_BY(mutex_);
  std::deque<std::function<void()>> posted_ GUARDED_BY(mutex_);
  bool stopping_ GUARDED_BY(mutex_) = false;

  Thread helper_;  ///< runs what is posted, which is never application code
};

}  // namespace reeve::threads
