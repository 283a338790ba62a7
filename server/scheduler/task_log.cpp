#include "server/scheduler/task_log.hpp"

#include <algorithm>
#include <utility>

namespace reeve::scheduler {

std::uint32_t TaskLog::index_of(TaskOrigin origin) {
  if (origins_.size() == most_origins && !origins_.contains(origin)) return 0;
  return origins_.try_emplace(std::move(origin), static_cast<std::uint32_t>(origins_.size())).first->second;
}

std::uint16_t TaskLog::number_of(const LeaseSource& source, TimePoint now) {
  const std::size_t connections = source.connections.load(std::memory_order_relaxed);
  auto known = std::ranges::find(data_sources_, source.name, &KnownSource::name);
  if (known == data_sources_.end()) {
    if (data_sources_.size() == most_data_sources) return 0;
    known = data_sources_.insert(known, {source.name, connections});
  }
  if (std::exchange(known->connections, connections) != connections) note_change(now);
  return static_cast<std::uint16_t>(known - data_sources_.begin() + 1);
}

TaskRecord& TaskLog::add() {
  const std::size_t place = end_++ % capacity;
  return place == ring_.size() ? ring_.emplace_back() : ring_[place] = {};
}

void TaskLog::copy_tasks(std::size_t most, TaskLogExcerpt& into) const {
  const std::uint64_t first = std::clamp(into.next, end_ - ring_.size(), end_);
  (into.tasks.empty() ? into.overwritten : into.lost) += first - std::min(into.next, first);
  for (into.next = first; into.next < std::min(end_, first + most); ++into.next) {
    into.tasks.push_back(ring_[into.next % capacity]);
  }
}

void TaskLog::copy_metadata(TaskLogExcerpt& into) const {
  into.origins.resize(origins_.size());
  for (const auto& [origin, index] : origins_) into.origins[index] = &origin;
  for (const KnownSource& source : data_sources_) into.data_sources.push_back(source.name);
  into.created_at = created_at_;
  into.changed_at = changed_at_;
}

}  // namespace reeve::scheduler
