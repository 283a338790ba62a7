#include "server/rehearsal/recording.hpp"

#include <unordered_map>
#include <utility>

namespace reeve::rehearsal {

void append(Recording& recording, Recording next) {
  recording.tasks.insert(recording.tasks.end(), next.tasks.begin(), next.tasks.end());
  next.tasks = std::move(recording.tasks);
  next.began = recording.began;
  next.lost += recording.lost + next.earlier_tasks;
  next.earlier_tasks = recording.earlier_tasks;
  recording = std::move(next);
}

void renumber_keys(Recording& recording) {
  std::unordered_map<std::uint32_t, std::uint32_t> numbers{{0, 0}};
  for (scheduler::TaskRecord& task : recording.tasks) {
    for (std::uint32_t& key : task.keys) key = numbers.try_emplace(key, numbers.size()).first->second;
  }
}

}  // namespace reeve::rehearsal
