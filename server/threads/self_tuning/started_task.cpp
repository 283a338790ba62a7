#include "server/threads/self_tuning/started_task.hpp"

#include <unistd.h>

#include <atomic>

#include "server/threads/self_tuning/sensor.hpp"

namespace reeve::threads {

StartedTask::StartedTask(scheduler::Run* started) : run(started) {
  if (run == nullptr) return;
  executor = static_cast<Executor*>(run->queue->manager->executor);
  task = static_cast<Task*>(run->task);
}

std::optional<scheduler::Usage> StartedTask::run_on(Worker& worker) const {
  // `measure` and `thread` do not change while the task runs, so they may be read without the mutex.
  task->used_elsewhere = {};
  task->is_measured = run->measure;
  const std::optional<Duration> wait_before = run->measure ? Sensor::cpu_wait_of(run->thread) : std::nullopt;
  const Duration cpu_before = wait_before ? Sensor::own_cpu() : Duration{};

  task->innermost_run = run;
  worker.run(*executor, *task, task->began.load(std::memory_order_relaxed));
  task->innermost_run = nullptr;

  if (!wait_before) return std::nullopt;
  const Duration cpu_after = Sensor::own_cpu();  // first, since reading /proc can cost more than the task did
  const std::optional<Duration> wait_after = Sensor::cpu_wait_of(run->thread);
  if (!wait_after) return std::nullopt;
  return scheduler::Usage{cpu_after - cpu_before, *wait_after - *wait_before} + task->used_elsewhere;
}

scheduler::ThreadId thread_id_of(const Worker& worker) { return {::getpid(), worker.thread_id()}; }

}  // namespace reeve::threads
