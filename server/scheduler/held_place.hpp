// The place of a task that is answered only after it has ended. Guarded by the mutex of the pool that runs the task.
//
// While the task still runs it is counted as running, and this only marks it. From the task's end until the place is
// released, the task is *deferred*: it counts against capacity, but has no thread.
#pragma once

#include <string>
#include <utility>

#include "server/scheduler/intrusive_list.hpp"
#include "server/scheduler/schedulable.hpp"

namespace reeve::scheduler {

struct KeyState;

struct HeldPlace {
  explicit HeldPlace(Schedulable& task) : running_task(&task) { task.held_place = this; }

  /// Call it when the task ends or the place is released. Returns false if the other of the two has come first.
  bool detach_from_task() {
    if (running_task == nullptr) return false;
    std::exchange(running_task, nullptr)->held_place = nullptr;
    return true;
  }

  Schedulable* running_task;  ///< null once the task has ended
  std::string key_name;
  KeyState* key = nullptr;  ///< valid while it counts against a key
  ListHook<HeldPlace> hook;
};

}  // namespace reeve::scheduler
