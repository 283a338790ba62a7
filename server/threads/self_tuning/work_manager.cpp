#include "server/threads/self_tuning/work_manager.hpp"

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "server/threads/self_tuning/pool.hpp"
#include "server/threads/self_tuning/pool_core.hpp"
#include "server/threads/self_tuning/sampler.hpp"

namespace reeve::threads {
namespace {

std::optional<std::size_t> count_in(const ConstraintRef& constraint) {
  return constraint && constraint->count > 0 ? std::optional(constraint->count) : std::nullopt;
}

}  // namespace

WorkManager::WorkManager(SelfTuningPool& pool, std::string name, const accounts::Owner& owner,
                         WorkManagerSettings settings)
    : Executor(std::move(name), owner.application, false),
      core_(*pool.core_),
      state_(SchedulerLock{core_}.scheduler().add_work_manager(this->name(), owner, std::move(settings),
                                                               static_cast<Executor*>(this))) {
  const SchedulerLock lock{core_};
  publish_key_source();
}

WorkManager::~WorkManager() { SchedulerLock{core_}.scheduler().remove_work_manager(state_); }

void WorkManager::change(WorkManagerSettings settings) {
  const SchedulerLock lock{core_};
  lock.scheduler().change(state_, std::move(settings));
  publish_key_source();
}

/// Call it under the pool's mutex.
void WorkManager::publish_key_source() {
  const auto& share_by = state_.settings.share_by;
  if (!share_by) {
    set_key_source(nullptr);
    return;
  }
  const auto known = std::ranges::find(key_sources_, share_by->source);
  set_key_source(known != key_sources_.end() ? &*known : &key_sources_.emplace_back(share_by->source));
}

ConstraintCounts WorkManager::counts() const {
  const SchedulerLock lock{core_};
  const WorkManagerSettings& settings = state_.settings;
  return {count_in(settings.min_threads), count_in(settings.max_threads), count_in(settings.capacity)};
}

Diagnosis WorkManager::why(const void* component) const {
  Sampler sampler;
  {
    const SchedulerLock lock{core_};
    if (is_shut_down() && !state_.closed) {
      return {.limit = scheduler::Limit::shut_down, .counters = lock.scheduler().counters(state_)};
    }
    Diagnosis found = lock.scheduler().diagnose(state_, component);
    if (found.limit != scheduler::Limit::cpus || found.counters.pending > 0) return found;
    // The monitor does not look at running tasks while none waits, so they may have blocked without its noticing.
    sampler.choose(lock.scheduler());
  }
  sampler.read();
  const SchedulerLock lock{core_};
  lock.scheduler().observe(sampler.samples());
  return lock.scheduler().diagnose(state_, component);
}

bool WorkManager::refuses_for_stuck_threads(const SchedulerLock& lock, const Task& task) {
  if (!is_shut_down() || state_.closed) return false;
  lock.scheduler().count_rejection(state_, task, Refusal::stuck_threads);
  return true;
}

std::optional<Refusal> WorkManager::refusal_now(const Task& task) {
  const SchedulerLock lock{core_};
  if (refuses_for_stuck_threads(lock, task)) return Refusal::stuck_threads;
  return lock.scheduler().refusal_now(state_, task);
}

std::optional<Refusal> WorkManager::admit(Task& task, WhenFull /*when_full*/) {
  const SchedulerLock lock{core_};
  if (refuses_for_stuck_threads(lock, task)) return Refusal::stuck_threads;
  const scheduler::Run* submitter = Worker::current_run();
  task.entry.scheduled_by = submitter != nullptr ? submitter->serial : 0;
  return lock.scheduler().admit(state_, task);
}

bool WorkManager::withdraw(Task& task) { return SchedulerLock{core_}.scheduler().withdraw(state_, task); }

CapacityHold WorkManager::hold_capacity(Task& running) {
  const SchedulerLock lock{core_};
  if (running.held_place != nullptr) return {};
  return {*this, std::make_unique<scheduler::HeldPlace>(running)};
}

void WorkManager::release(scheduler::HeldPlace& place) { SchedulerLock{core_}.scheduler().release(state_, place); }

void WorkManager::close() {
  SchedulerLock lock{core_};
  lock.scheduler().close(state_, lock.refused());
}

ExecutorCounters WorkManager::counters() const { return SchedulerLock{core_}.scheduler().counters(state_); }

}  // namespace reeve::threads
