#include "server/threads/self_tuning/pool.hpp"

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
  SchedulerLock{*core_}.scheduler().change(*request_class, std::move(settings));
}

void SelfTuningPool::change(const ConstraintRef& constraint, const ConstraintSettings& settings) {
  SchedulerLock{*core_}.scheduler().change(*constraint, settings);
}

void SelfTuningPool::change(const PoolSettings& settings) { core_->change(settings); }

void SelfTuningPool::charge_cpu(const std::string& application, Duration cpu) {
  SchedulerLock{*core_}.scheduler().charge_cpu(application, cpu);
}

PoolStatus SelfTuningPool::status() const { return SchedulerLock{*core_}.wake_policy().status(); }

std::vector<accounts::Statement> SelfTuningPool::statements() const {
  return SchedulerLock{*core_}.scheduler().statements();
}

WaitResult SelfTuningPool::wait(std::span<Job* const> jobs, WaitFor mode, TimePoint deadline) {
  return Waiter{*core_, jobs, mode, deadline}.wait();
}

}  // namespace reeve::threads
