#include "server/threads/self_tuning/sampler.hpp"

#include <atomic>
#include <cstddef>
#include <optional>

#include "server/threads/self_tuning/sensor.hpp"
#include "server/threads/task.hpp"

namespace reeve::threads {
namespace {

/// A task of an isolated application alternates between its worker and a thread of the application's process, `remote`.
/// It is blocked only if both are.
std::optional<bool> is_task_runnable(scheduler::ThreadId worker, scheduler::ThreadId remote) {
  if (remote.thread != 0) {
    if (const std::optional<bool> runnable = Sensor::is_runnable(remote); runnable != false) return runnable;
  }
  return Sensor::is_runnable(worker);
}

}  // namespace

void Sampler::choose(scheduler::Scheduler& scheduler) {
  scheduler.choose_samples(samples_);
  remote_threads_.clear();
  for (const scheduler::Sample& sample : samples_) {
    remote_threads_.push_back(static_cast<const Task*>(sample.run->task)->runs_on.load(std::memory_order_relaxed));
  }
}

void Sampler::read() {
  for (std::size_t index = 0; index < samples_.size(); ++index) {
    samples_[index].runnable = is_task_runnable(samples_[index].thread, remote_threads_[index]);
  }
}

}  // namespace reeve::threads
