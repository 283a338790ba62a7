#include "server/metrics/reply_metrics.hpp"

#include <utility>

namespace reeve::metrics {

void ReplyMetrics::count(std::string_view application, std::string_view component, int status, Duration duration) {
  const Key key{application, component, status};
  Series* known = find(key);
  (known != nullptr ? *known : find_or_add(key)).durations.add(duration);
}

std::vector<ComponentReplies> ReplyMetrics::read() const {
  std::map<std::pair<std::string, std::string>, ComponentReplies> components;
  {
    const Lock lock{mutex_};
    for (const Series& series : series_) {
      const Times durations = series.durations.read();
      ComponentReplies& replies = components[{series.application, series.component}];
      replies.by_status[series.status] = durations.count();
      replies.durations += durations;
    }
  }
  std::vector<ComponentReplies> all;
  all.reserve(components.size());
  for (auto& [names, replies] : components) {
    replies.application = names.first;
    replies.component = names.second;
    all.push_back(std::move(replies));
  }
  return all;
}

std::atomic<ReplyMetrics::Series*>& ReplyMetrics::bucket_of(const Key& key) {
  const std::hash<std::string_view> hash;
  const std::size_t mixed = hash(key.application) + 31 * hash(key.component) + static_cast<std::size_t>(key.status);
  return buckets_[mixed % buckets_.size()];
}

ReplyMetrics::Series* ReplyMetrics::find(const Key& key) {
  for (Series* series = bucket_of(key).load(std::memory_order_acquire); series != nullptr; series = series->next) {
    if (series->status == key.status && series->application == key.application && series->component == key.component) {
      return series;
    }
  }
  return nullptr;
}

ReplyMetrics::Series& ReplyMetrics::find_or_add(Key key) {
  const Lock lock{mutex_};
  std::size_t& count = series_of_application_[std::string{key.application}];
  if (count >= most_series_of_an_application) key.component = other_components;
  if (Series* known = find(key)) return *known;
  ++count;
  std::atomic<Series*>& bucket = bucket_of(key);
  Series& added = series_.emplace_back(key, bucket.load(std::memory_order_relaxed));
  bucket.store(&added, std::memory_order_release);
  return added;
}

}  // namespace reeve::metrics
