// The scheduler's rules for work managers that have share-by.
//
// Keys change nothing in the ShareTree, so a work manager gains no more turns by having many. When the tree gives a
// turn to one of its queues, the key with the lowest virtual time gets it, whichever of the work manager's queues that
// key's task is in. The turn is charged to the class that the tree gave it to.
#include <algorithm>
#include <memory>
#include <utility>

#include "server/scheduler/key_text.hpp"
#include "server/scheduler/scheduler.hpp"

namespace reeve::scheduler {
namespace {

bool counts_keys_with(const WorkManagerState& manager, const WorkManagerState& other) {
  return other.keys && other.keys->source() == manager.settings.share_by->source &&
         other.settings.id == manager.settings.id &&
         other.version->owner.application == manager.version->owner.application;
}

bool has_capacity_each_in_use(const WorkManagerState& manager, std::size_t held) {
  const std::size_t most = manager.settings.share_by->capacity_each;
  return most > 0 && held >= most;
}

/// Running and deferred tasks cannot give way, nor for long can waiting ones that no maximum holds back. So when they
/// have nearly filled the capacity, its last places are kept for keys that hold little: a tenth of them, and at least
/// one if another key has been seen.
bool must_leave_room(const WorkManagerState& manager, std::size_t held) {
  const Constraint* capacity = manager.settings.capacity.get();
  if (capacity == nullptr) return false;
  const Constraint* maximum = manager.settings.max_threads.get();
  const bool all_may_run = manager.settings.share_by->max_threads_each == 0 &&
                           (maximum == nullptr || maximum->count == 0 || maximum->count >= capacity->count);
  const std::size_t taken = capacity->running + (all_may_run ? capacity->waiting : 0);
  if (capacity->count <= taken) return false;
  const std::size_t left = capacity->count - taken;
  const std::size_t kept = std::max<std::size_t>(capacity->count / 10, manager.keys->size() > 1 ? 1 : 0);
  return left <= kept && held >= left;
}

/// Whether taking `queued` out frees the place that `manager` lacks. It may be a task of another version.
bool makes_room(const Schedulable& queued, const WorkManagerState& manager, Refusal lack) {
  const WorkManagerState& holder = *queued.entry.queue->manager;
  return &holder == &manager ||
         (lack != Refusal::shared_capacity && holder.settings.capacity == manager.settings.capacity &&
          holder.settings.max_threads == manager.settings.max_threads);
}

}  // namespace

void Scheduler::attach_key_table(WorkManagerState& manager) {
  if (!manager.settings.share_by) {
    manager.keys = nullptr;
    return;
  }
  const auto found =
      std::ranges::find_if(managers_, [&](const auto& other) { return counts_keys_with(manager, other); });
  manager.keys = found != managers_.end() ? found->keys : std::make_shared<KeyTable>(manager.settings.share_by->source);
}

Scheduler::Room Scheduler::check_room_for_key(const WorkManagerState& manager, const Schedulable& task,
                                              std::optional<Refusal> lack) {
  if (lack == Refusal::stopped) return {lack};
  const KeyState* key = manager.keys->find(manager.keys->name_of(task));
  const std::size_t held = key != nullptr ? key->held() : 0;
  if (has_capacity_each_in_use(manager, held)) return {Refusal::capacity_each};
  if (!lack) return {must_leave_room(manager, held) ? std::optional{Refusal::capacity} : std::nullopt};

  // The other key must hold more even after this task has been admitted, or the two would only swap places.
  Schedulable* queued = manager.keys->task_to_give_way(held + 1);
  return {lack, queued != nullptr && makes_room(*queued, manager, *lack) ? queued : nullptr};
}

void Scheduler::displace(Schedulable& task, Refusal refusal) {
  ++task.entry.key_queue->key->rejected;
  if (refusal == Refusal::shared_capacity) task.entry.queue->manager->version->capacity.count_refusal();
  drop(task, refusal, displaced_);
}

void Scheduler::hand_over_displaced(Refusals& refused) {
  if (displaced_.empty()) return;
  refused.insert(refused.end(), displaced_.begin(), displaced_.end());
  displaced_.clear();
}

void Scheduler::enqueue_by_key(ClassQueue& queue, Schedulable& task) {
  update_key(queue.manager->keys->enqueue(task, queue.request_class->share(), now_));
}

void Scheduler::dequeue_by_key(ClassQueue& queue, Schedulable& task) {
  KeyQueue& key_queue = *task.entry.key_queue;
  if (key_queue.tasks.size() == 1 && key_queue.position != not_in_heap) queue.ready_keys.erase(key_queue);
  queue.manager->keys->dequeue(task, now_);
}

/// Lets the key's tasks be found if it may have another thread, and hides them if not.
void Scheduler::update_key(KeyState& key) {
  for (KeyQueue& key_queue : key.queues) {
    const bool is_ready = !is_at_its_maximum(key_queue);
    if (is_ready == (key_queue.position != not_in_heap)) continue;
    ClassQueue& queue = *key_queue.class_queue;
    if (is_ready) {
      queue.ready_keys.put(key_queue, key.virtual_time);
    } else {
      queue.ready_keys.erase(key_queue);
    }
    update_queue(queue);
  }
}

Schedulable& Scheduler::next_by_key(const Turn& turn) {
  const auto rank = [](const KeyQueue& queue) {
    return std::pair{queue.key->virtual_time, queue.tasks.front().entry.serial};
  };
  const KeyQueue* best = &KeyTable::first_of(turn.queue->ready_keys, now_);
  for (ClassQueue& queue : turn.queue->manager->ready_queues) {
    if (&queue == turn.queue) continue;
    if (!turn.is_owed && is_held_by_data_source(queue)) continue;
    if (!turn.is_owed && !cpu_limiter_.allows(*queue.component, turn.is_first_in_line, now_)) continue;
    const KeyQueue& first = KeyTable::first_of(queue.ready_keys, now_);
    if (rank(first) < rank(*best)) best = &first;
  }
  return best->tasks.front();
}

void Scheduler::count_running_by_key(Run& run, int change) {
  KeyTable& keys = *run.queue->manager->keys;
  if (change > 0) run.key = &keys.enter(keys.name_of(*run.task), now_);
  if (run.has_key_thread) count_key_thread(run, change);
  keys.count_running(*run.key, change, now_);
  if (change < 0) run.key = nullptr;
}

void Scheduler::count_key_thread(Run& run, int change) {
  KeyTable::count_thread(*run.key, change, run.queue->request_class->share(), now_);
  update_key(*run.key);
}

Diagnosis Scheduler::diagnose_key_refusal(const WorkManagerState& manager, const KeyStatus& heaviest) {
  const std::size_t held = heaviest.pending + heaviest.executing + heaviest.deferred;
  Diagnosis diagnosis{.key = heaviest.key, .in_use = held, .deferred = heaviest.deferred};
  if (has_capacity_each_in_use(manager, held)) {
    diagnosis.limit = Limit::capacity_each;
    diagnosis.allowed = manager.settings.share_by->capacity_each;
  } else if (must_leave_room(manager, held)) {
    diagnosis.limit = Limit::key_reserve;
    diagnosis.constraint = manager.settings.capacity->name;
    diagnosis.allowed = manager.settings.capacity->count;
  } else {
    return {};
  }
  return diagnosis;
}

Diagnosis Scheduler::diagnose_key_delay(const WorkManagerState& manager) const {
  const std::size_t most = manager.settings.share_by->max_threads_each;
  const KeyState* held_back = nullptr;
  for (const Run& run : runs_) {
    if (most == 0 || run.key == nullptr || run.queue->manager->keys != manager.keys || run.key->threads < most)
      continue;
    if (held_back == nullptr || run.key->waiting > held_back->waiting) held_back = run.key;
  }
  if (held_back == nullptr) return {};
  return {.limit = Limit::max_threads_each,
          .key = printable_key(held_back->name),
          .in_use = held_back->threads,
          .allowed = most};
}

}  // namespace reeve::scheduler
