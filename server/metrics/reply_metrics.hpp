// Counts HTTP replies and their durations, by application, component and status. Thread-safe.
//
// The series are in a hash table that only grows, so counting takes no lock once a series exists. They are kept by
// name, and so go on through a redeploy or a crash.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "server/metrics/time_histogram.hpp"
#include "server/support/mutex.hpp"

namespace reeve::metrics {

struct ComponentReplies {
  std::string application;  ///< empty for the requests that matched none
  std::string component;    ///< empty for those that matched none of the application's
  std::map<int, std::uint64_t> by_status;
  Times durations;
};

class ReplyMetrics {
 public:
  /// Once an application has this many series, its new ones are counted under `other_components`.
  static constexpr std::size_t most_series_of_an_application = 5000;
  static constexpr std::string_view other_components = "(other)";

  /// Neither name may come from a client.
  void count(std::string_view application, std::string_view component, int status, Duration duration) EXCLUDES(mutex_);

  /// Sorted by application and component.
  std::vector<ComponentReplies> read() const EXCLUDES(mutex_);

 private:
  struct Key {
    std::string_view application;
    std::string_view component;
    int status = 0;
  };

  struct Series {
    Series(const Key& key, Series* following)
        : application(key.application), component(key.component), status(key.status), next(following) {}

    const std::string application;
    const std::string component;
    const int status;
    Series* const next;  ///< in the same bucket
    TimeHistogram durations;
  };

  std::atomic<Series*>& bucket_of(const Key& key);
  Series* find(const Key& key);
  Series& find_or_add(Key key) EXCLUDES(mutex_);

  std::array<std::atomic<Series*>, 1024> buckets_{};  ///< written under the mutex

  mutable Mutex mutex_;
  std::deque<Series> series_ GUARDED_BY(mutex_);
  std::map<std::string, std::size_t> series_of_application_ GUARDED_BY(mutex_);
};

}  // namespace reeve::metrics
