#include "server/threads/self_tuning/work_manager.hpp"

#include <utility>

#include "server/threads/self_tuning/crew.hpp"
#include "server/threads/self_tuning/pool.hpp"

namespace reeve::threads {
namespace {

scheduler::Queue& add_queue_for(Executor& owner, Crew& crew, WorkManagerSettings settings) {
  const Lock lock{crew.mutex};
  return crew.scheduler.add_queue(owner.name(), owner.application(), std::move(settings), &owner);
}

std::optional<std::size_t> count_in(const ConstraintRef& constraint) {
  return constraint && constraint->count > 0 ? std::optional(constraint->count) : std::nullopt;
}

}  // namespace

WorkManager::WorkManager(SelfTuningPool& pool, std::string name, std::string application, WorkManagerSettings settings,
                         bool ignore_stuck_threads)
    : Executor(std::move(name), std::move(application), ignore_stuck_threads),
      crew_(*pool.crew_),
      queue_(add_queue_for(*this, crew_, std::move(settings))) {}

WorkManager::~WorkManager() {
  const Lock lock{crew_.mutex};
  crew_.scheduler.remove_queue(queue_);
}

void WorkManager::change(WorkManagerSettings settings) {
  const Crew::Turn turn{crew_};
  crew_.scheduler.change(queue_, std::move(settings));
}

ConstraintCounts WorkManager::counts() const {
  const Lock lock{crew_.mutex};
  const WorkManagerSettings& settings = queue_.settings;
  return {count_in(settings.min_threads), count_in(settings.max_threads), count_in(settings.capacity)};
}

Diagnosis WorkManager::why() const {
  const Crew::Turn turn{crew_};
  if (is_shut_down() && !queue_.closed) return {.limit = scheduler::Limit::shut_down, .counters = queue_.counters};
  return crew_.scheduler.diagnose(queue_);
}

std::optional<Refusal> WorkManager::admit(Task& task, WhenFull /*when_full*/) {
  const Crew::Turn turn{crew_};
  if (is_shut_down() && !queue_.closed) {
    ++queue_.counters.rejected;
    return Refusal::stuck_threads;
  }
  return crew_.scheduler.admit(queue_, task);
}

bool WorkManager::withdraw(Task& task) {
  const Crew::Turn turn{crew_};
  return crew_.scheduler.withdraw(queue_, task);
}

void WorkManager::close() {
  Crew::Turn turn{crew_};
  crew_.scheduler.close(queue_, turn.refused);
}

ExecutorCounters WorkManager::counters() const {
  const Lock lock{crew_.mutex};
  return queue_.counters;
}

}  // namespace reeve::threads
