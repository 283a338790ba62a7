#include "server/threads/self_tuning/job.hpp"

#include <utility>

#include "server/threads/self_tuning/countdown.hpp"
#include "server/threads/worker.hpp"

namespace reeve::threads {
namespace {

thread_local int jobs_running_here = 0;

/// Gives `job` the key of the task that the calling thread is running, if that task's executor shares by `source` too.
void inherit_key(Job& job, const scheduler::KeySource& source) {
  const Worker* worker = Worker::current();
  if (worker == nullptr || worker->task() == nullptr) return;
  const scheduler::KeySource* own_source = worker->executor()->key_source();
  if (own_source != nullptr && *own_source == source) job.share_key = worker->task()->share_key;
}

}  // namespace

Job::~Job() {
  const Lock lock{mutex_};  // whoever ended the job may not have left end() yet
}

std::optional<Refusal> Job::submit_to(Executor& executor, std::shared_ptr<void> keep_alive, WhenFull when_full) {
  keep_alive_ = std::move(keep_alive);
  executor_.store(&executor, std::memory_order_release);
  if (const scheduler::KeySource* source = executor.key_source()) inherit_key(*this, *source);
  const auto refusal = executor.submit(*this, when_full);
  if (refusal) end(refusal);
  return refusal;
}

bool Job::cancel() {
  interest.store(Interest::none);
  Executor* executor = executor_.load(std::memory_order_acquire);
  if (ended() || executor == nullptr || !executor->withdraw(*this)) return false;
  refuse(Refusal::abandoned);
  return true;
}

bool Job::is_running_here() { return jobs_running_here > 0; }

void Job::run() noexcept {
  runner_.store(std::this_thread::get_id(), std::memory_order_relaxed);
  ++jobs_running_here;
  execute();
  --jobs_running_here;
}

void Job::complete() noexcept {
  on_end(std::nullopt);
  end(std::nullopt);
}

void Job::refuse(const Refusal& refusal) noexcept {
  on_end(refusal);
  end(refusal);
}

void Job::end(std::optional<Refusal> refusal) {
  const std::shared_ptr<void> keep_alive = std::move(keep_alive_);
  const Lock lock{mutex_};
  refusal_ = refusal;
  ended_.store(true, std::memory_order_release);
  for (Countdown* countdown : countdowns_) countdown->count_one();
}

}  // namespace reeve::threads
