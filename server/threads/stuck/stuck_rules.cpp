#include "server/threads/stuck/stuck_rules.hpp"

#include <algorithm>

namespace reeve::threads {
namespace {

template <typename Predicate>
const TaskSnapshot* outermost_watched_task(const ThreadSnapshot& thread, Predicate matches) {
  if (thread.state == ThreadState::idle) return nullptr;
  if (!thread.task.ignores_stuck_threads && matches(thread.task)) return &thread.task;
  for (const TaskSnapshot& task : thread.nested) {
    if (!task.ignores_stuck_threads && matches(task)) return &task;
  }
  return nullptr;
}

bool counts_towards(const TriggerRule& trigger, const TaskSnapshot& task, Duration server_max_time) {
  if (trigger.count == 0) return false;
  if (trigger.executor != nullptr && trigger.executor != task.executor) return false;
  if (trigger.owner != nullptr && trigger.owner != task.owner) return false;
  return task.age >= trigger.max_time.value_or(server_max_time);
}

}  // namespace

bool is_watched(const ThreadSnapshot& thread) {
  return outermost_watched_task(thread, [](const TaskSnapshot&) { return true; }) != nullptr;
}

const TaskSnapshot* find_stuck_task(const ThreadSnapshot& thread, Duration max_time,
                                    std::span<const TriggerRule> triggers) {
  return outermost_watched_task(thread, [&](const TaskSnapshot& task) {
    const auto counts = [&](const TriggerRule& trigger) { return counts_towards(trigger, task, max_time); };
    return task.age >= max_time || std::ranges::any_of(triggers, counts);
  });
}

bool trips(const TriggerRule& trigger, std::span<const ThreadSnapshot> threads, Duration server_max_time) {
  const auto counts = [&](const TaskSnapshot& task) { return counts_towards(trigger, task, server_max_time); };
  const std::size_t stuck = std::ranges::count_if(
      threads, [&](const ThreadSnapshot& thread) { return outermost_watched_task(thread, counts) != nullptr; });
  return stuck > 0 && stuck >= trigger.count;
}

}  // namespace reeve::threads
