#include <algorithm>

#include "server/scheduler/scheduler.hpp"

namespace reeve::scheduler {
namespace {

using namespace std::chrono_literals;

/// Samples can open the CPU gate, so it is watched closely. Nothing else that holds work back needs that.
constexpr Duration quick_tick = 1ms;

constexpr Duration youngest_sampled = 500us;
constexpr std::size_t heavy_samples = 32;
constexpr std::size_t other_samples = 8;

/// Whether the load would be far out if this request began or ceased to block unnoticed.
bool is_heavy(const Run& run) { return run.demand.weight >= 0.25 || run.queue->component->cost.cpu() > 1e-3; }

}  // namespace

void Scheduler::count_running(Run& run, int change) {
  ClassQueue& queue = *run.queue;
  WorkManagerState& manager = *queue.manager;
  manager.counters.executing += change;
  queue.component->running += change;
  if (queue.waiting_at_share != nullptr) shared_capacity_in_use_ += change;
  if (manager.settings.capacity) manager.settings.capacity->running += change;
  if (Constraint* minimum = manager.settings.min_threads.get()) {
    minimum->running += change;
    update_constraint(*minimum);
  }
  if (run.on_own_thread) {
    busy_threads_ += change;
    manager.application->threads += change;
  }
  cpu_limiter_.change_demand(*queue.component, change > 0 ? Demand{} : run.demand, change > 0 ? run.demand : Demand{});
  if (run.holds_slot) count_slot(run, change);
}

void Scheduler::count_slot(Run& run, int change) {
  tree_.charge(*run.queue->parent, change, change * run.demand.weight);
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
  if (run.holds_slot) tree_.charge(*run.queue->parent, 0, demand.weight - run.demand.weight);
  run.demand = demand;
}

void Scheduler::finish(Run& run, const std::optional<Usage>& usage) {
  if (run.slot_owner != nullptr) set_slot_held(*run.slot_owner, true);
  count_running(run, -1);

  ClassQueue& queue = *run.queue;
  const Duration wall = now_ - run.started;
  if (run.outer != nullptr) run.outer->nested += wall;
  if (run.nested == Duration::zero()) {  // else the measurement is of several requests
    queue.component->cost.learn(wall, usage, run.seen_blocked);
    cpu_limiter_.count_waiting(*queue.component, 0);
  }

  ++completed_;
  queue.manager->counters.count_completion(wall - run.nested);
  queue.request_class->count_completion(run.task->queue_wait + run.nested, wall - run.nested);
  if (queue.parent->parent->kind == ShareNode::Kind::goals)
    queue.parent->tolerable_wait = queue.request_class->tolerable_wait();

  run.serial = 0;
  runs_.erase(run);
  spare_runs_.push_back(run);
}

void Scheduler::set_waiting(Run& run, bool waits) {
  run.waits = waits;
  run.seen_blocked = true;
  run.last_runnable = now_;
  set_demand(run, waits ? Demand{} : Demand::expected_of(run.queue->component->cost));
}

std::optional<Duration> Scheduler::tick_interval() const {
  if (waiting_ == 0) return std::nullopt;
  if (search_cut_short_) return quick_tick;
  if (last_hold_ != Limit::cpus) return slow_tick;
  // Each tick takes a CPU from the work. While all of that computes, there is little for one to find.
  return all_seen_runnable_ ? 4 * quick_tick : quick_tick;
}

void Scheduler::choose_samples(std::vector<Sample>& samples) {
  samples.clear();
  std::size_t heavy_left = heavy_samples;
  std::size_t others_left = other_samples;
  for (Run& run : runs_) {
    if (run.waits || now_ - run.started < youngest_sampled) continue;
    std::size_t& left = is_heavy(run) ? heavy_left : others_left;
    if (left == 0) continue;
    --left;
    samples.push_back({&run, run.serial, run.thread});
  }
  for (const Sample& sample : samples) runs_.move_to_back(*sample.run);
}

void Scheduler::observe(std::span<const Sample> samples) {
  all_seen_runnable_ = !samples.empty() && std::ranges::all_of(samples, &Sample::runnable);
  for (const Sample& sample : samples) {
    Run& run = *sample.run;
    if (run.serial != sample.serial || run.waits) continue;
    ComponentState& component = *run.queue->component;
    if (sample.runnable) {
      if (run.demand.kind == Demand::Kind::brief) component.cost.note_overrun();
      run.last_runnable = now_;
      set_demand(run, Demand::when_runnable(now_ - run.started));
    } else {
      // One sighting may be of a moment at a mutex. Two tell how long it has been blocked.
      if (run.demand.weight == 0 && run.seen_blocked) component.cost.note_blocked(now_ - run.last_runnable);
      run.seen_blocked = true;
      set_demand(run, {});
    }
    cpu_limiter_.count_waiting(component, 0);
  }
  search_thoroughly_ = true;
}

}  // namespace reeve::scheduler
