#include "server/threads/dedicated_executor.hpp"

#include <system_error>
#include <utility>

namespace reeve::threads {

DedicatedExecutor::DedicatedExecutor(Workers& workers, ThreadFactory factory, std::string name, std::string application,
                                     bool ignore_stuck_threads)
    : Executor(std::move(name), std::move(application), ignore_stuck_threads),
      workers_(workers),
      factory_(std::move(factory)) {}

std::optional<Refusal> DedicatedExecutor::admit(Task& task, WhenFull) {
  const Lock lock{mutex_};
  if (closed_ || is_shut_down()) {
    ++counters_.rejected;
    return closed_ ? Refusal::stopped : Refusal::stuck_threads;
  }
  try {
    workers_.spawn(factory_, [this, &task](Worker& worker) { run_on(worker, task); });
  } catch (const std::system_error&) {
    ++counters_.rejected;
    return Refusal::no_thread;
  }
  ++counters_.executing;
  return std::nullopt;
}

void DedicatedExecutor::run_on(Worker& worker, Task& task) {
  const TimePoint began = Clock::now();
  task.queue_wait = {};
  worker.run(*this, task, began);
  {
    const Lock lock{mutex_};
    --counters_.executing;
    counters_.count_wait({});
    counters_.count_completion(Clock::now() - began);
  }
  task.complete();
}

void DedicatedExecutor::close() {
  const Lock lock{mutex_};
  closed_ = true;
}

ExecutorCounters DedicatedExecutor::counters() const {
  const Lock lock{mutex_};
  return counters_;
}

}  // namespace reeve::threads
