// Where requests wait, on no thread, while an isolated application's process is replaced. Thread-safe.
#pragma once

#include <functional>
#include <utility>
#include <vector>

#include "server/support/mutex.hpp"

namespace reeve::containers {

class RestartQueue {
 public:
  /// `resume` is called once, with no lock held, and at once if the room is closed. It must not block.
  void wait(std::function<void()> resume) EXCLUDES(mutex_) {
    if (const Lock lock{mutex_}; !closed_) {
      waiting_.push_back(std::move(resume));
      return;
    }
    resume();
  }

  /// Resumes those who wait, in order.
  void resume_all() EXCLUDES(mutex_) {
    std::vector<std::function<void()>> leaving;
    {
      const Lock lock{mutex_};
      leaving.swap(waiting_);
    }
    for (const auto& resume : leaving) resume();
  }

  void close() EXCLUDES(mutex_) {
    {
      const Lock lock{mutex_};
      closed_ = true;
    }
    resume_all();
  }

  std::size_t size() const EXCLUDES(mutex_) {
    const Lock lock{mutex_};
    return waiting_.size();
  }

 private:
  mutable Mutex mutex_;
  std::vector<std::function<void()>> waiting_ GUARDED_BY(mutex_);
  bool closed_ GUARDED_BY(mutex_) = false;
};

}  // namespace reeve::containers
