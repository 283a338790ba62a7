// A dispatch policy, bound to the executor that it names now. A reload may bind it to another. Thread-safe.
#pragma once

#include <atomic>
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

  struct Target {
    std::shared_ptr<threads::Executor> executor;
    std::function<ThreadCounts()> thread_counts;  ///< does not block
    bool is_scheduled_pool = false;
  };

  /// Every executor that it has ever been bound to lives as long as it does, so this needs no lock.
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

/// One running application's executors, whose Executor::owner() it is. Thread-safe.
class Dispatcher {
 public:
  /// Searches from `module`; an empty or unknown name gives the default. The binding lives as long as this does.
  virtual const Binding& bind(const std::string& module, const std::string& name) = 0;

  /// Refuses all that waits and all that comes.
  virtual void close() = 0;

 protected:
  ~Dispatcher() = default;
};

}  // namespace reeve::containers
