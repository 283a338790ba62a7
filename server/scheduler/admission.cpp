#include <algorithm>

#include "server/scheduler/scheduler.hpp"

namespace reeve::scheduler {
namespace {

bool is_used_up(const ConstraintRef& constraint) {
  return constraint && constraint->count > 0 && constraint->running + constraint->waiting >= constraint->count;
}

/// Whether the minimum-threads constraint promises a thread to one more task.
bool is_promised_thread(const WorkManagerState& manager) {
  const ConstraintRef& minimum = manager.settings.min_threads;
  return minimum && minimum->running + minimum->waiting < minimum->count;
}

bool has_full_queue(const ConstraintRef& maximum) {
  if (!maximum || maximum->count == 0) return false;
  // A task for which a slot is free is not waiting behind the maximum, so it needs no place in that queue.
  const std::size_t free_slots = maximum->count - std::min(maximum->running, maximum->count);
  return maximum->waiting >= maximum->queue_size + free_slots;
}

void count_refusal(Counters& counters, Refusal refusal) {
  if (refusal == Refusal::abandoned) {
    ++counters.abandoned;
  } else if (refusal == Refusal::expired) {
    ++counters.expired;
  } else {
    ++counters.rejected;
  }
}

}  // namespace

std::optional<Refusal> Scheduler::check_room(const WorkManagerState& manager, int share) const {
  if (manager.closed) return Refusal::stopped;
  if (is_used_up(manager.settings.capacity)) return Refusal::capacity;
  if (has_full_queue(manager.settings.max_threads)) return Refusal::queue_size;
  const LimitUse& capacity = manager.version->capacity;
  if (manager.settings.is_essential || capacity.room() > 0 || is_promised_thread(manager)) return std::nullopt;

  // Queued tasks of a lower share do not count against a higher one. So the lowest shares are refused first, nothing is
  // evicted, and the total stays bounded.
  std::size_t of_lower_shares = 0;
  for (const auto& [other_share, waiting] : waiting_by_share_) {
    if (other_share >= share) break;
    of_lower_shares += waiting;
  }
  if (capacity.room(of_lower_shares) == 0) return Refusal::shared_capacity;
  return std::nullopt;
}

std::optional<Refusal> Scheduler::check_and_count(WorkManagerState& manager, int share) {
  const auto refusal = check_room(manager, share);
  if (refusal) count_refusal(manager.counters, *refusal);
  if (refusal == Refusal::shared_capacity) manager.version->capacity.count_refusal();
  return refusal;
}

std::optional<Refusal> Scheduler::refusal_now(WorkManagerState& manager, const Schedulable& task) {
  return check_and_count(manager, share_for(manager, task.context().caller.get()));
}

std::optional<Refusal> Scheduler::admit(WorkManagerState& manager, Schedulable& task) {
  ClassQueue& queue = queue_for(manager, task);
  if (const auto refusal = check_and_count(manager, queue.parent->share)) return refusal;
  if (!manager.settings.is_essential) manager.version->capacity.take();
  task.entry.since = now_;
  task.entry.serial = ++serial_;
  task.entry.found_no_room =
      is_used_up(manager.settings.max_threads) || (!may_take_thread(manager) && !is_promised_thread(manager));
  enqueue(queue, task);
  return std::nullopt;
}

void Scheduler::enqueue(ClassQueue& queue, Schedulable& task) {
  task.entry.queue = &queue;
  queue.tasks.push_back(task);
  count_waiting(queue, 1);
  if (queue.tasks.size() > 1) return;
  tree_.set_head(queue, task.entry.serial, task.entry.since);
  set_queue_waiting(queue, true);
}

void Scheduler::dequeue(Schedulable& task) {
  ClassQueue& queue = *task.entry.queue;
  const bool was_head = &queue.tasks.front() == &task;
  task.entry.queue = nullptr;
  queue.tasks.erase(task);
  count_waiting(queue, -1);
  if (queue.tasks.empty()) {
    tree_.set_empty(queue);
    set_queue_waiting(queue, false);
  } else if (was_head) {
    tree_.set_head(queue, queue.tasks.front().entry.serial, queue.tasks.front().entry.since);
  }
}

void Scheduler::count_waiting(ClassQueue& queue, int change) {
  const WorkManagerSettings& settings = queue.manager->settings;
  waiting_ += change;
  queue.manager->counters.pending += change;
  if (settings.min_threads) settings.min_threads->waiting += change;
  if (settings.max_threads) settings.max_threads->waiting += change;
  if (settings.capacity) settings.capacity->waiting += change;
  if (queue.waiting_at_share != nullptr) *queue.waiting_at_share += change;
}

void Scheduler::set_queue_waiting(ClassQueue& queue, bool waiting) {
  const WorkManagerSettings& settings = queue.manager->settings;
  cpu_limiter_.count_waiting(*queue.component, waiting ? 1 : -1);
  if (settings.longest_wait) expiring_queues_.include(queue, waiting);
  if (settings.min_threads) {
    settings.min_threads->waiting_queues.include(queue, waiting);
    update_constraint(*settings.min_threads);
  }
}

std::optional<Refusal> Scheduler::reason_to_drop(const Schedulable& task) const {
  const Duration waited = now_ - task.entry.since;
  if (task.is_abandoned(task.entry.found_no_room, waited)) return Refusal::abandoned;
  const auto& longest_wait = task.entry.queue->manager->settings.longest_wait;
  if (longest_wait && waited > *longest_wait) return Refusal::expired;
  return std::nullopt;
}

void Scheduler::drop(Schedulable& task, Refusal refusal) {
  WorkManagerState& manager = *task.entry.queue->manager;
  count_refusal(manager.counters, refusal);
  if (!manager.settings.is_essential) manager.version->capacity.give_back();
  dequeue(task);
}

void Scheduler::drop(Schedulable& task, Refusal refusal, Refusals& refused) {
  refused.push_back({&task, refusal});
  drop(task, refusal);
}

bool Scheduler::withdraw(WorkManagerState& manager, Schedulable& task) {
  if (task.entry.queue == nullptr || task.entry.queue->manager != &manager ||
      reason_to_drop(task) != Refusal::abandoned)
    return false;
  drop(task, Refusal::abandoned);
  return true;
}

void Scheduler::close(WorkManagerState& manager, Refusals& refused) {
  for (HeldPlace& place : manager.deferred) count_deferred(manager, place, -1);
  manager.closed = true;
  for (HeldPlace& place : manager.deferred) count_deferred(manager, place, 1);
  manager.version->set_has_floors(false);
  for (Run& run : runs_) {
    if (run.queue->manager == &manager && !run.is_orphan) make_orphan(run);
  }
  for (auto& [key, component] : manager.components) {
    for (const auto& queue : component.queues) {
      while (!queue->tasks.empty()) drop(queue->tasks.front(), Refusal::stopped, refused);
    }
  }
}

void Scheduler::expire(Refusals& refused) {
  for (auto next = expiring_queues_.begin(); next != expiring_queues_.end();) {
    ClassQueue& queue = *next;
    ++next;  // before the queue empties and leaves the list
    while (!queue.tasks.empty()) {
      const auto refusal = reason_to_drop(queue.tasks.front());
      if (!refusal) break;
      drop(queue.tasks.front(), *refusal, refused);
    }
  }
}

}  // namespace reeve::scheduler
