#include <algorithm>

#include "server/scheduler/scheduler.hpp"

namespace reeve::scheduler {
namespace {

void note_hold_by(const LeaseBound& bound, Schedulable& task) {
  task.held_by.limit = Limit::data_source;
  if (task.context().trace.tracer != nullptr) task.held_by.constraint = bound.source().name;
}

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

void Scheduler::count_rejection(WorkManagerState& manager, const Schedulable& task, Refusal refusal) {
  count_refusal(manager.counters, refusal);
  record_rejection(manager, task, refusal);
}

Scheduler::Room Scheduler::check_and_count(WorkManagerState& manager, const Schedulable& task, int share) {
  Room room{check_room(manager, share)};
  if (manager.keys) room = check_room_for_key(manager, task, room.lack);
  if (const auto refusal = room.refusal()) {
    count_rejection(manager, task, *refusal);
    if (refusal == Refusal::shared_capacity) manager.version->capacity.count_refusal();
    if (manager.keys) ++manager.keys->enter(manager.keys->name_of(task), now_).rejected;
  }
  return room;
}

std::optional<Refusal> Scheduler::refusal_now(WorkManagerState& manager, const Schedulable& task) {
  return check_and_count(manager, task, share_for(manager, task.context().caller.get())).refusal();
}

std::optional<Refusal> Scheduler::admit(WorkManagerState& manager, Schedulable& task) {
  ClassQueue& queue = queue_for(manager, task);
  if (const Room room = check_and_count(manager, task, queue.parent->share); room.lack) {
    if (room.gives_way == nullptr) return room.lack;
    displace(*room.gives_way, *room.lack);
  }
  if (!manager.settings.is_essential) manager.version->capacity.take();
  task.entry.since = now_;
  task.entry.serial = ++serial_;
  task.entry.found_no_room =
      is_used_up(manager.settings.max_threads) || (!may_take_thread(manager) && !is_promised_thread(manager));
  task.held_by.clear();
  if (is_used_up(manager.settings.max_threads)) {
    task.held_by.limit = Limit::max_threads;
    if (task.context().trace.tracer != nullptr) task.held_by.constraint = manager.settings.max_threads->name;
  } else if (task.entry.found_no_room) {
    task.held_by.limit = shortage_ ? shortage_->cause : threads_.is_full() ? Limit::ceiling : Limit::reserve;
  } else if (const LeaseBound& bound = queue.component->lease_bound; bound.holds({})) {
    note_hold_by(bound, task);
  }
  enqueue(queue, task);
  if (is_held_by_its_key(task)) {
    task.entry.found_no_room = true;
    task.held_by = {.limit = Limit::max_threads_each};
  }
  return std::nullopt;
}

void Scheduler::enqueue(ClassQueue& queue, Schedulable& task) {
  task.entry.queue = &queue;
  queue.tasks.push_back(task);
  count_waiting(queue, 1);
  if (queue.manager->keys) enqueue_by_key(queue, task);
  if (queue.tasks.size() == 1) update_queue(queue);
}

void Scheduler::dequeue(Schedulable& task) {
  ClassQueue& queue = *task.entry.queue;
  const bool was_head = &queue.tasks.front() == &task;
  const bool has_key = task.entry.key_queue != nullptr;
  if (has_key) dequeue_by_key(queue, task);
  task.entry.queue = nullptr;
  queue.tasks.erase(task);
  count_waiting(queue, -1);
  if (was_head || has_key) update_queue(queue);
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

/// Call it when the queue's oldest task has changed, or the queue may have become ready or ceased to be.
void Scheduler::update_queue(ClassQueue& queue) {
  WorkManagerState& manager = *queue.manager;
  const bool is_ready = manager.keys ? !queue.ready_keys.empty() : !queue.tasks.empty();
  const bool was_ready = queue.position != not_in_heap;
  if (manager.settings.longest_wait) expiring_queues_.include(queue, !queue.tasks.empty());
  if (is_ready) tree_.set_head(queue, queue.tasks.front().entry.serial, queue.tasks.front().entry.since);
  if (is_ready == was_ready) return;

  if (!is_ready) tree_.set_empty(queue);
  cpu_limiter_.count_waiting(*queue.component, is_ready ? 1 : -1);
  if (manager.keys) manager.ready_queues.include(queue, is_ready);
  if (Constraint* minimum = manager.settings.min_threads.get()) {
    minimum->waiting_queues.include(queue, is_ready);
    update_constraint(*minimum);
  }
}

std::optional<Refusal> Scheduler::reason_to_drop(const Schedulable& task) const {
  const Duration waited = now_ - task.entry.since;
  if (task.is_abandoned(task.entry.found_no_room, waited)) return Refusal::abandoned;
  const auto& longest_wait = task.entry.queue->manager->settings.longest_wait;
  if (longest_wait && waited > *longest_wait) return Refusal::expired;
  return std::nullopt;
}

/// Call it as the task leaves its queue, whether to start or not.
void Scheduler::note_wait(Schedulable& task) const {
  task.queue_wait = now_ - task.entry.since;
  if (task.held_by.limit != Limit::none) return;
  const LeaseBound& bound = task.entry.queue->component->lease_bound;
  if (task.entry.serial <= bound.held_through && bound.applies()) {
    note_hold_by(bound, task);
  } else if (task.entry.serial <= held_through_) {
    task.held_by.limit = last_hold_;
  }
}

void Scheduler::drop(Schedulable& task, Refusal refusal) {
  WorkManagerState& manager = *task.entry.queue->manager;
  count_refusal(manager.counters, refusal);
  note_wait(task);
  record_drop(task, refusal);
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
  hand_over_displaced(refused);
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
  hand_over_displaced(refused);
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
