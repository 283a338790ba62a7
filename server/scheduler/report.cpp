#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "server/scheduler/scheduler.hpp"

namespace reeve::scheduler {
namespace {

ClassStatus status_of(const RequestClass& request_class) {
  ClassStatus status{.id = &request_class,
                     .name = request_class.name,
                     .application = request_class.application,
                     .completed = request_class.completed,
                     .thread_time = request_class.thread_time,
                     .mean_response = request_class.mean_response};
  if (request_class.goal() > Duration::zero()) {
    status.goal = request_class.goal();
  } else if (!std::holds_alternative<ContextClass>(request_class.settings)) {
    status.share = request_class.share();
  }
  return status;
}

ConstraintStatus status_of(const Constraint& constraint) {
  return {.id = &constraint,
          .name = constraint.name,
          .application = constraint.application,
          .kind = constraint.kind,
          .count = constraint.count > 0 ? std::optional(constraint.count) : std::nullopt,
          .queue_size = constraint.queue_size,
          .in_use = constraint.running + (constraint.kind == ConstraintKind::capacity ? constraint.waiting : 0),
          .waiting = constraint.waiting};
}

/// `held` says how much of the limit a work manager holds.
Diagnosis bound_by(Limit limit, std::string constraint, std::size_t allowed,
                   const std::list<WorkManagerState>& managers,
                   const std::function<std::size_t(const WorkManagerState&)>& held) {
  Diagnosis diagnosis{.limit = limit, .constraint = std::move(constraint), .allowed = allowed};
  for (const WorkManagerState& manager : managers) {
    const std::size_t count = held(manager);
    if (count > 0) diagnosis.holders.push_back({manager.version->owner.application, manager.name, count});
    diagnosis.in_use += count;
    if (count > 0 && (limit == Limit::capacity || limit == Limit::shared_capacity))
      diagnosis.deferred += manager.counters.deferred;
  }
  std::ranges::sort(diagnosis.holders, std::greater{}, &Holder::count);
  return diagnosis;
}

/// A closed work manager has only orphans, which count against no limit.
std::size_t admitted_to(const WorkManagerState& manager) {
  return manager.closed ? 0 : manager.counters.pending + manager.counters.executing + manager.counters.deferred;
}

bool holds_thread(const Run& run) { return run.on_own_thread && !run.is_orphan; }

}  // namespace

Counters Scheduler::counters(const WorkManagerState& manager) const {
  Counters counters = manager.counters;
  for (const auto& [key, component] : manager.components) {
    for (const auto& queue : component.queues) {
      if (queue->tasks.empty()) continue;
      counters.oldest_wait = std::max(counters.oldest_wait, now_ - queue->tasks.front().entry.since);
    }
  }
  if (manager.keys && !manager.closed) {
    counters.active_keys = manager.keys->active_keys();
    counters.heaviest_keys = manager.keys->heaviest_keys(now_);
  }
  return counters;
}

PoolStatus Scheduler::status() const {
  PoolStatus status{.settings = settings_,
                    .busy = busy_threads_,
                    .orphaned = orphaned_threads_,
                    .queued = waiting_,
                    .completed = completed_,
                    .cpus = cpu_limiter_.cpus(),
                    .load = cpu_limiter_.load()};
  for (const auto& request_class : classes_.living()) status.classes.push_back(status_of(*request_class));
  for (const auto& constraint : constraints_.living()) status.constraints.push_back(status_of(*constraint));
  for (const WorkManagerState& manager : managers_) {
    status.work_managers.push_back({manager.name, manager.version->owner.application, counters(manager)});
  }
  return status;
}

Diagnosis Scheduler::diagnose(const WorkManagerState& manager, const void* component) const {
  const WorkManagerSettings& settings = manager.settings;
  const auto refusal = check_room(manager, share_for(manager, nullptr));
  Counters counted = counters(manager);

  Diagnosis diagnosis;
  if (refusal == Refusal::stopped) {
    diagnosis.limit = Limit::stopped;
  } else if (refusal == Refusal::capacity) {
    diagnosis = bound_by(Limit::capacity, settings.capacity->name, settings.capacity->count, managers_,
                         [&](const WorkManagerState& other) {
                           return other.settings.capacity == settings.capacity ? admitted_to(other) : 0;
                         });
  } else if (refusal == Refusal::queue_size) {
    diagnosis = bound_by(Limit::queue_size, settings.max_threads->name, settings.max_threads->queue_size, managers_,
                         [&](const WorkManagerState& other) {
                           return other.settings.max_threads == settings.max_threads ? other.counters.pending : 0;
                         });
  } else if (refusal == Refusal::shared_capacity) {
    diagnosis =
        bound_by(Limit::shared_capacity, {}, settings_.shared_capacity, managers_,
                 [](const WorkManagerState& other) { return other.settings.is_essential ? 0 : admitted_to(other); });
  } else if (!counted.heaviest_keys.empty()) {
    diagnosis = diagnose_key_refusal(manager, counted.heaviest_keys.front());
  }
  if (diagnosis.limit == Limit::none) diagnosis = diagnose_delay(manager, component);
  if (diagnosis.limit == Limit::none && manager.keys) diagnosis = diagnose_key_delay(manager);
  diagnosis.counters = std::move(counted);
  return diagnosis;
}

Diagnosis Scheduler::diagnose_data_source(const WorkManagerState& manager, const void* component) {
  for (const auto& [address, state] : manager.components) {
    const LeaseBound& bound = state.lease_bound;
    if ((component != nullptr ? address != component : state.waiting == 0) || !bound.holds({})) continue;
    return {.limit = Limit::data_source,
            .constraint = bound.source().name,
            .in_use = bound.running,
            .allowed = bound.source().connections};
  }
  return {};
}

/// Whether tasks wait for the CPUs, or the next task would.
bool Scheduler::is_held_by_cpus(const WorkManagerState& manager, const void* component) const {
  // A component that has no task waiting begins at the lowest virtual time, so its next task is first in line.
  const auto would_wait = [this](const ComponentLoad& load) {
    return !cpu_limiter_.allows(load, load.waiting == 0, now_);
  };
  for (const auto& [address, state] : manager.components) {
    const bool is_asked_about = component == nullptr || address == component;
    if ((is_asked_about || state.waiting > 0) && would_wait(state)) return true;
  }
  const bool has_never_run =
      component != nullptr ? !manager.components.contains(component) : manager.components.empty();
  return has_never_run && would_wait(ComponentLoad{});
}

Diagnosis Scheduler::diagnose_delay(const WorkManagerState& manager, const void* component) const {
  const auto held_by_runs = [this](Limit limit, std::string constraint, std::size_t allowed, auto counts) {
    std::unordered_map<const WorkManagerState*, std::size_t> held;
    for (const Run& run : runs_) {
      if (counts(run)) ++held[run.queue->manager];
    }
    return bound_by(limit, std::move(constraint), allowed, managers_,
                    [&](const WorkManagerState& other) { return held[&other]; });
  };

  if (const ConstraintRef& maximum = manager.settings.max_threads; is_full(maximum)) {
    return held_by_runs(Limit::max_threads, maximum->name, maximum->count, [&](const Run& run) {
      return run.holds_slot && run.queue->manager->settings.max_threads == maximum;
    });
  }
  if (is_unmet(manager.settings.min_threads) && !shortage_) return {};

  if (shortage_ && (!may_take_thread(manager) || shortage_->threads == 0)) {
    return held_by_runs(shortage_->cause, {}, shortage_->threads, [](const Run& run) { return run.on_own_thread; });
  }
  if (!may_take_thread(manager)) {
    return held_by_runs(threads_.is_full() ? Limit::ceiling : Limit::reserve, {}, ceiling(), holds_thread);
  }

  if (Diagnosis bound = diagnose_data_source(manager, component); bound.limit != Limit::none) return bound;
  if (!is_held_by_cpus(manager, component)) return {};
  Diagnosis diagnosis = held_by_runs(Limit::cpus, {}, static_cast<std::size_t>(std::ceil(cpu_limiter_.cpus())),
                                     [](const Run& run) { return run.demand.weight > 0; });
  diagnosis.in_use = static_cast<std::size_t>(std::ceil(cpu_limiter_.load()));
  return diagnosis;
}

}  // namespace reeve::scheduler
