// Lets any thread ask an event thread for attention, for as long as that thread wants to be asked. Thread-safe.
//
// Its function takes no lock but the event loop's and the like, so wake() may be called under any other.
#pragma once

#include <functional>
#include <utility>

#include "server/support/mutex.hpp"

namespace reeve::http {

class Waker {
 public:
  explicit Waker(std::function<void()> function = {}) : function_(std::move(function)) {}

  /// When this returns, the function that it replaces is not running and will not be called again.
  void set(std::function<void()> function) EXCLUDES(mutex_) {
    const Lock lock{mutex_};
    function_.swap(function);
  }

  void wake() EXCLUDES(mutex_) {
    const Lock lock{mutex_};
    if (function_) function_();
  }

 private:
  Mutex mutex_;
  std::function<void()> function_ GUARDED_BY(mutex_);
};

}  // namespace reeve::http
