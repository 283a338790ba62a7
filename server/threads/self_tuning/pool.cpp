#include "server/threads/self_tuning/pool.hpp"

#include <algorithm>
#include <utility>

#include "server/threads/self_tuning/monitor.hpp"
#include "server/threads/self_tuning/pool_core.hpp"
#include "server/threads/self_tuning/waiter.hpp"

namespace reeve::threads {

SelfTuningPool::SelfTuningPool(Workers& workers, ThreadFactory& factory, const PoolSettings& settings, Logger log,
                               Sensor sensor)
    : core_(std::make_shared<PoolCore>(settings, sensor.usable_cpus())),
      monitor_(std::make_unique<Monitor>(*core_, workers, factory, std::move(sensor), std::move(log))) {}

SelfTuningPool::~SelfTuningPool() = default;

RequestClassRef SelfTuningPool::make_class(std::string name, std::string application, ClassSettings settings) {
  return SchedulerLock{*core_}.scheduler().make_class(std::move(name), std::move(application), std::move(settings));
}

ConstraintRef SelfTuningPool::make_constraint(ConstraintKind kind, std::string name, std::string application,
                                              const ConstraintSettings& settings) {
  return SchedulerLock{*core_}.scheduler().make_constraint(kind, std::move(name), std::move(application), settings);
}

void SelfTuningPool::change(const RequestClassRef& request_class, ClassSettings settings) {
  SchedulerLock{*core_}.scheduler().change(request_class, std::move(settings));
}

void SelfTuningPool::change(const ConstraintRef& constraint, const ConstraintSettings& settings) {
  SchedulerLock{*core_}.scheduler().change(constraint, settings);
}

void SelfTuningPool::change(const PoolSettings& settings) { core_->change(settings); }

void SelfTuningPool::charge_cpu(const std::string& application, Duration cpu) {
  SchedulerLock{*core_}.scheduler().charge_cpu(application, cpu);
}

PoolStatus SelfTuningPool::status() const { return SchedulerLock{*core_}.wake_policy().status(); }

// The mutex is held for a few microseconds at a time, and never while memory is touched for the first time.
scheduler::TaskLogExcerpt SelfTuningPool::recent_tasks(std::uint64_t from) const {
  constexpr std::size_t copied_at_once = 128;
  const std::uint64_t end = SchedulerLock{*core_}.task_log().end();
  scheduler::TaskLogExcerpt excerpt{.next = std::min(from, end)};
  excerpt.tasks.resize(std::min(end - excerpt.next, scheduler::TaskLog::capacity) + copied_at_once);
  excerpt.tasks.clear();
  while (excerpt.next < end) SchedulerLock{*core_}.task_log().copy_tasks(copied_at_once, excerpt);
  SchedulerLock{*core_}.task_log().copy_metadata(excerpt);
  return excerpt;
}

std::vector<accounts::Statement> SelfTuningPool::statements() const {
  return SchedulerLock{*core_}.scheduler().statements();
}

WaitResult SelfTuningPool::wait(std::span<Job* const> jobs, WaitFor mode, TimePoint deadline) {
  return Waiter{*core_, jobs, mode, deadline}.wait();
}

}  // namespace reeve::threads
