#include "server/threads/self_tuning/work_manager.hpp"

#include <utility>

#include "server/threads/self_tuning/pool.hpp"
#include "server/threads/self_tuning/pool_core.hpp"

namespace reeve::threads {
namespace {

scheduler::WorkManagerState& add_state_for(Executor& owner, PoolCore& core, WorkManagerSettings settings) {
  const Lock lock{core.mutex};
  return core.scheduler.add_work_manager(owner.name(), owner.application(), std::move(settings), &owner);
}

std::optional<std::size_t> count_in(const ConstraintRef& constraint) {
  return constraint && constraint->count > 0 ? std::optional(constraint->count) : std::nullopt;
}

}  // namespace

WorkManager::WorkManager(SelfTuningPool& pool, std::string name, std::string application, WorkManagerSettings settings,
                         bool ignore_stuck_threads)
    : Executor(std::move(name), std::move(application), ignore_stuck_threads),
      core_(*pool.core_),
      state_(add_state_for(*this, core_, std::move(settings))) {}

WorkManager::~WorkManager() {
  const Lock lock{core_.mutex};
  core_.scheduler.remove_work_manager(state_);
}

void WorkManager::change(WorkManagerSettings settings) {
  const PoolCore::SchedulerLock lock{core_};
  core_.scheduler.change(state_, std::move(settings));
}

ConstraintCounts WorkManager::counts() const {
  const Lock lock{core_.mutex};
  const WorkManagerSettings& settings = state_.settings;
  return {count_in(settings.min_threads), count_in(settings.max_threads), count_in(settings.capacity)};
}

Diagnosis WorkManager::why() const {
  const PoolCore::SchedulerLock lock{core_};
  if (is_shut_down() && !state_.closed) return {.limit = scheduler::Limit::shut_down, .counters = state_.counters};
  return core_.scheduler.diagnose(state_);
}

std::optional<Refusal> WorkManager::admit(Task& task, WhenFull /*when_full*/) {
  const PoolCore::SchedulerLock lock{core_};
  if (is_shut_down() && !state_.closed) {
    ++state_.counters.rejected;
    return Refusal::stuck_threads;
  }
  return core_.scheduler.admit(state_, task);
}

bool WorkManager::withdraw(Task& task) {
  const PoolCore::SchedulerLock lock{core_};
  return core_.scheduler.withdraw(state_, task);
}

void WorkManager::close() {
  PoolCore::SchedulerLock lock{core_};
  core_.scheduler.close(state_, lock.refused);
}

ExecutorCounters WorkManager::counters() const {
  const Lock lock{core_.mutex};
  return state_.counters;
}

}  // namespace reeve::threads
