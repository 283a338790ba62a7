// A task that the scheduler has started, in the form in which a worker can use it without the pool's mutex. Internal
// to this folder.
#pragma once

#include <optional>

#include "server/scheduler/model.hpp"
#include "server/threads/worker.hpp"

namespace reeve::threads {

struct StartedTask {
  StartedTask() = default;
  /// Call it under the pool's mutex. `started` may be null, and then all the members are.
  explicit StartedTask(scheduler::Run* started);

  /// Runs the task on the calling worker. Returns its usage if the scheduler asked for a measurement.
  std::optional<scheduler::Usage> run_on(Worker& worker) const;

  scheduler::Run* run = nullptr;
  Executor* executor = nullptr;
  Task* task = nullptr;
};

scheduler::ThreadId thread_id_of(const Worker& worker);

}  // namespace reeve::threads
