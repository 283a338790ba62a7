// A mutex, a lock and a condition variable that Clang's thread-safety analysis understands.
#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>

#ifdef __clang__
#define REEVE_ANALYSIS(attribute) __attribute__((attribute))
#else
#define REEVE_ANALYSIS(attribute)
#endif

#define GUARDED_BY(mutex) REEVE_ANALYSIS(guarded_by(mutex))
#define REQUIRES(...) REEVE_ANALYSIS(requires_capability(__VA_ARGS__))
#define EXCLUDES(...) REEVE_ANALYSIS(locks_excluded(__VA_ARGS__))

namespace reeve {

class REEVE_ANALYSIS(capability("mutex")) Mutex {
 public:
  void lock() REEVE_ANALYSIS(acquire_capability()) {
#ifdef REEVE_CHECKS_LOCK_ORDER  // ThreadSanitizer learns no order from a lock that was only tried
    mutex_.lock();
#else
    if (!mutex_.try_lock()) lock_contended();
#endif
  }
  void unlock() REEVE_ANALYSIS(release_capability()) { mutex_.unlock(); }

  /// Tells the analysis that the mutex is held where it cannot see so, as in a lambda.
  void assume_held() const REEVE_ANALYSIS(assert_capability(this)) {}

 private:
  friend class Condition;
  void lock_contended();

  std::mutex mutex_;
};

class REEVE_ANALYSIS(scoped_lockable) Lock {
 public:
  explicit Lock(Mutex& mutex) REEVE_ANALYSIS(acquire_capability(mutex)) : mutex_(mutex) { mutex_.lock(); }
  ~Lock() REEVE_ANALYSIS(release_capability()) { mutex_.unlock(); }
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;

 private:
  Mutex& mutex_;
};

/// Waits may end for no reason: call them in a loop that tests the guarded state.
class Condition {
 public:
  using Deadline = std::chrono::steady_clock::time_point;

  /// Returns false once `deadline` has passed.
  bool wait(Mutex& mutex, Deadline deadline = Deadline::max()) REQUIRES(mutex) {
    std::unique_lock held{mutex.mutex_, std::adopt_lock};
    bool in_time = true;
    if (deadline == Deadline::max()) {
      condition_.wait(held);
    } else {
      in_time = condition_.wait_until(held, deadline) == std::cv_status::no_timeout;
    }
    held.release();
    return in_time;
  }

  void notify_one() { condition_.notify_one(); }
  void notify_all() { condition_.notify_all(); }

 private:
  std::condition_variable condition_;
};

}  // namespace reeve
