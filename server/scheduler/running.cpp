#include <algorithm>
#include <set>

#include "server/scheduler/scheduler.hpp"

namespace reeve::scheduler {
namespace {

using namespace std::chrono_literals;

/// The interval while the CPU limiter holds tasks back. A sample can lift that limit, and no other.
constexpr Duration quick_tick = 1ms;

/// A shorter delay before a task begins is not worth moving from one class to another.
constexpr Duration shortest_transferred_delay = 100us;

/// A longer task shows well enough by its own measurement whether it blocks.
constexpr Duration short_round_trip = 1ms;

}  // namespace

void Scheduler::make_orphan(Run& run) {
  count_running(run, -1);
  give_back_limits(run);
  run.is_orphan = true;
  run.holds_slot = false;
  count_running(run, 1);
  update_ceiling();
}

/// Gives back the thread that begin() took for the task, and the shared capacity that admit() took.
void Scheduler::give_back_limits(const Run& run) {
  const WorkManagerState& manager = *run.queue->manager;
  if (run.on_own_thread) manager.version->threads.give_back();
  if (!manager.settings.is_essential) manager.version->capacity.give_back();
}

void Scheduler::count_running(Run& run, int change) {
  ComponentState& component = *run.queue->component;
  WorkManagerState& manager = *run.queue->manager;
  manager.counters.executing += change;
  component.running += change;
  cpu_limiter_.change_demand(component, change > 0 ? Demand{} : run.demand, change > 0 ? run.demand : Demand{});
  if (run.on_own_thread) busy_threads_ += change;
  if (run.is_orphan) {
    if (run.on_own_thread) orphaned_threads_ += change;
    return;
  }
  if (manager.settings.capacity) manager.settings.capacity->running += change;
  if (manager.keys) count_running_by_key(run, change);
  if (Constraint* minimum = manager.settings.min_threads.get()) {
    minimum->running += change;
    update_constraint(*minimum);
  }
  if (run.holds_slot) count_slot(run, change);
}

void Scheduler::count_deferred(WorkManagerState& manager, HeldPlace& place, int change) {
  manager.counters.deferred += change;
  if (manager.closed) return;
  if (manager.settings.capacity) manager.settings.capacity->running += change;
  if (manager.keys) {
    if (change > 0) place.key = &manager.keys->enter(place.key_name, now_);
    manager.keys->count_deferred(*place.key, change, now_);
  }
  if (manager.settings.is_essential) return;
  if (change > 0) {
    manager.version->capacity.take();
  } else {
    manager.version->capacity.give_back();
  }
}

void Scheduler::release(WorkManagerState& manager, HeldPlace& place) {
  if (place.detach_from_task()) return;
  manager.deferred.erase(place);
  count_deferred(manager, place, -1);
}

void Scheduler::count_slot(Run& run, int change) {
  tree_.charge(*run.class_node, change, change * run.demand.weight);
  if (Constraint* maximum = run.queue->manager->settings.max_threads.get()) {
    maximum->running += change;
    update_constraint(*maximum);
  }
}

void Scheduler::set_slot_held(Run& run, bool held) {
  run.holds_slot = held;
  count_slot(run, held ? 1 : -1);
}

void Scheduler::set_demand(Run& run, Demand demand) {
  cpu_limiter_.change_demand(*run.queue->component, run.demand, demand);
  if (run.holds_slot) tree_.charge(*run.class_node, 0, demand.weight - run.demand.weight);
  run.demand = demand;
}

void Scheduler::note_late_start(Run& run, const ClassQueue& previous) {
  run.delayed_by = previous.parent;
  run.task->began.store(never, std::memory_order_relaxed);
}

void Scheduler::finish(Run& run, const std::optional<Usage>& usage) {
  ClassQueue& queue = *run.queue;
  const TimePoint began = std::min(run.task->began.load(std::memory_order_relaxed), now_);
  const Duration delay = began - run.started;
  if (delay >= shortest_transferred_delay && run.delayed_by != nullptr && run.delayed_by != run.class_node) {
    tree_.add_cpu_time(*run.class_node, -to_seconds(delay) * run.demand.weight);
    tree_.add_cpu_time(*run.delayed_by, to_seconds(delay));
  }
  if (run.slot_owner != nullptr && !run.slot_owner->is_orphan) set_slot_held(*run.slot_owner, true);
  const Duration wall = now_ - began;
  record_end(run, wall, usage);
  HeldPlace* place = run.task->held_place;
  if (run.key != nullptr) {
    queue.manager->keys->note_end(*run.key, wall - run.nested);
    if (place != nullptr) place->key_name = run.key->name;
  }
  count_running(run, -1);
  if (run.is_orphan) {
    update_ceiling();
  } else {
    give_back_limits(run);
  }
  if (place != nullptr) {
    place->detach_from_task();
    queue.manager->deferred.push_back(*place);
    count_deferred(*queue.manager, *place, 1);
  }

  if (run.counts_for_lease_bound) --queue.component->lease_bound.running;
  if (run.task->is_request) queue.component->lease_bound.learn(run.leases, wall);
  if (run.outer != nullptr) run.outer->nested += wall;
  if (run.nested == Duration::zero()) {  // otherwise the measurement covers several tasks
    if (run.leases.source != nullptr && run.leases.source->has_round_trips && wall < short_round_trip) {
      queue.component->cost.learn_round_trip(wall, usage);
    } else {
      queue.component->cost.learn(wall, usage, run.seen_blocked);
    }
    cpu_limiter_.count_waiting(*queue.component, 0);
  }

  ++completed_;
  queue.manager->counters.count_completion(wall - run.nested);
  queue.request_class->count_completion(run.task->queue_wait + delay + run.nested, wall - run.nested);
  if (queue.parent->parent->kind == ShareNode::Kind::goals)
    queue.parent->tolerable_wait = queue.request_class->tolerable_wait();

  runs_.remove(run);
}

void Scheduler::charge_cpu(const std::string& application, Duration cpu) {
  std::set<ShareNode*> class_nodes;
  for (const WorkManagerState& manager : managers_) {
    if (manager.version->owner.application != application || manager.settings.is_essential) continue;
    for (const auto& [key, component] : manager.components) {
      for (const auto& queue : component.queues) class_nodes.insert(queue->parent);
    }
  }
  if (std::ranges::any_of(class_nodes, &ShareNode::has_work)) {
    std::erase_if(class_nodes, [](const ShareNode* node) { return !node->has_work(); });
  }
  for (ShareNode* node : class_nodes)
    tree_.add_cpu_time(*node, to_seconds(cpu) / static_cast<double>(class_nodes.size()));
}

void Scheduler::set_waiting(Run& run, bool waits) {
  if (run.waits) run.work_wait += now_ - run.last_runnable;
  run.waits = waits;
  run.seen_blocked = true;
  run.last_runnable = now_;
  set_demand(run, waits ? Demand{} : Demand::expected_of(run.queue->component->cost));
}

std::optional<Duration> Scheduler::tick_interval() const {
  if (waiting_ == 0 && displaced_.empty()) return std::nullopt;
  if (search_cut_short_) return quick_tick;
  if (last_hold_ != Limit::cpus) return slow_tick;
  // A tick takes CPU time from the tasks. While all of them are computing it is unlikely to find anything new.
  return all_seen_runnable_ ? 4 * quick_tick : quick_tick;
}

void Scheduler::observe(std::span<const Sample> samples) {
  all_seen_runnable_ =
      !samples.empty() && std::ranges::all_of(samples, [](const Sample& sample) { return sample.runnable == true; });
  for (const Sample& sample : samples) {
    Run& run = *sample.run;
    if (run.serial != sample.serial || run.waits) continue;
    ComponentState& component = *run.queue->component;
    if (!sample.runnable.has_value() || run.task->began.load(std::memory_order_relaxed) == never) {
      // Either the state is unknown, or the worker is still completing its previous task. Assume that the thread uses a
      // CPU, but learn nothing about the component from that.
      set_demand(run, Demand::when_runnable(now_ - run.started));
    } else if (*sample.runnable) {
      if (run.demand.kind == Demand::Kind::brief) component.cost.note_overrun();
      run.last_runnable = now_;
      set_demand(run, Demand::when_runnable(now_ - run.started));
    } else {
      // One sample may have caught a short wait for a mutex. Two in a row show how long the task has been blocked.
      if (run.demand.weight == 0 && run.seen_blocked) component.cost.note_blocked(now_ - run.last_runnable);
      run.seen_blocked = true;
      set_demand(run, {});
    }
    cpu_limiter_.count_waiting(component, 0);
  }
  release_overdue_from_lease_bounds();
  search_thoroughly_ = true;
}

void Scheduler::release_overdue_from_lease_bounds() {
  for (Run& run : runs_) {
    LeaseBound& bound = run.queue->component->lease_bound;
    if (!run.counts_for_lease_bound || !bound.applies()) continue;
    if (run.leases.is_in_lease() || !bound.is_overdue(now_ - run.started)) continue;
    run.counts_for_lease_bound = false;
    --bound.running;
  }
}

}  // namespace reeve::scheduler
