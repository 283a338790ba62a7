#include "server/threads/self_tuning/pool.hpp"

#include <utility>

#include "server/threads/self_tuning/crew.hpp"
#include "server/threads/self_tuning/monitor.hpp"
#include "server/threads/self_tuning/waiter.hpp"

namespace reeve::threads {

SelfTuningPool::SelfTuningPool(Workers& workers, ThreadFactory& factory, const PoolSettings& settings, Logger log,
                               Sensor sensor)
    : crew_(std::make_shared<Crew>(settings, sensor.usable_cpus())),
      monitor_(std::make_unique<Monitor>(*crew_, workers, factory, std::move(sensor), std::move(log))) {}

SelfTuningPool::~SelfTuningPool() = default;

RequestClassRef SelfTuningPool::make_class(std::string name, std::string application, ClassSettings settings) {
  const Lock lock{crew_->mutex};
  return crew_->scheduler.make_class(std::move(name), std::move(application), std::move(settings));
}

ConstraintRef SelfTuningPool::make_constraint(ConstraintKind kind, std::string name, std::string application,
                                              const ConstraintSettings& settings) {
  const Lock lock{crew_->mutex};
  return crew_->scheduler.make_constraint(kind, std::move(name), std::move(application), settings);
}

void SelfTuningPool::change(const RequestClassRef& request_class, ClassSettings settings) {
  const Crew::Turn turn{*crew_};
  crew_->scheduler.change(*request_class, std::move(settings));
}

void SelfTuningPool::change(const ConstraintRef& constraint, const ConstraintSettings& settings) {
  const Crew::Turn turn{*crew_};
  crew_->scheduler.change(*constraint, settings);
}

void SelfTuningPool::change(const PoolSettings& settings) {
  const Crew::Turn turn{*crew_};
  crew_->scheduler.change(settings);
  crew_->rouse_idle();
}

PoolStatus SelfTuningPool::status() const {
  const Lock lock{crew_->mutex};
  PoolStatus status = crew_->scheduler.status();
  status.threads = crew_->threads;
  status.idle = status.threads - status.busy;
  status.decisions = crew_->decisions.recent();
  return status;
}

WaitResult SelfTuningPool::wait(std::span<Job* const> jobs, WaitFor mode, TimePoint deadline) {
  return Waiter{*crew_, jobs, mode, deadline}.wait();
}

}  // namespace reeve::threads
