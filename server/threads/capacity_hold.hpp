// Keeps a task's place in its executor taken after the task has ended, as a deferred request needs. The place is
// counted once, whether the task still runs or not. It holds no thread, and no slot of a maximum.
//
// It may be moved to any thread and destroyed there, before or after the task's end, and also after the executor has
// been closed. It must be destroyed before the executor is. Its destructor takes the pool's mutex and may call refuse()
// on other tasks, so hold no lock when it runs.
#pragma once

#include <memory>

namespace reeve::scheduler {
struct HeldPlace;
}

namespace reeve::threads {

class Executor;

class CapacityHold {
 public:
  /// Holds nothing.
  CapacityHold() = default;
  /// For executors. The place goes back to Executor::release().
  CapacityHold(Executor& executor, std::unique_ptr<scheduler::HeldPlace> place);

  explicit operator bool() const { return place_ != nullptr; }
  /// Frees the place now.
  void reset() { place_.reset(); }

 private:
  struct Release {
    Executor* executor;
    void operator()(scheduler::HeldPlace* place) const;
  };

  std::unique_ptr<scheduler::HeldPlace, Release> place_{nullptr, Release{nullptr}};
};

}  // namespace reeve::threads
