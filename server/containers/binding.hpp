// A dispatch policy, bound to the executor that it names now. A reload may bind it to another. Thread-safe.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "server/support/mutex.hpp"
#include "server/threads/executor.hpp"

namespace reeve::containers {

class Binding {
 public:
  struct ThreadCounts {
    std::optional<std::size_t> min;
    std::optional<std::size_t> max;
  };

  /// How many requests may wait for the executor, and for how long.
  struct QueueLimits {
    std::string name;  ///< of the limit on their number, which several executors may share
    std::size_t most_requests = SIZE_MAX;
    threads::Refusal when_full = threads::Refusal::capacity;
    Duration longest_wait = Duration::max();
  };

  struct Target {
    std::shared_ptr<threads::Executor> executor;
    std::function<ThreadCounts()> thread_counts;  ///< does not block
    bool is_scheduled_pool = false;
    QueueLimits queue_limits;
  };

  /// Takes no lock. That is safe because every executor that a binding has ever had lives as long as the binding.
  threads::Executor& executor() const { return *executor_.load(std::memory_order_acquire); }

  Target target() const EXCLUDES(mutex_) {
    const Lock lock{mutex_};
    return target_;
  }

  void bind(Target target) EXCLUDES(mutex_) {
    const Lock lock{mutex_};
    target_ = std::move(target);
    executor_.store(target_.executor.get(), std::memory_order_release);
  }

 private:
  std::atomic<threads::Executor*> executor_{nullptr};
  mutable Mutex mutex_;
  Target target_ GUARDED_BY(mutex_);
};

/// The executors of one running version of an application. Thread-safe.
class Dispatcher {
 public:
  /// Finds the work manager or pool that `module` knows by `name`. An empty or unknown name gives the default one. The
  /// binding lives as long as the dispatcher.
  virtual const Binding& bind(const std::string& module, const std::string& name) = 0;

  /// Refuses every queued task, and every task that is submitted later.
  virtual void close() = 0;

 protected:
  ~Dispatcher() = default;
};

}  // namespace reeve::containers
