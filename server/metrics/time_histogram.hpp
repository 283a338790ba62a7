// A histogram of spans of time that any thread may add to without a lock.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <numeric>

#include "server/scheduler/histogram.hpp"
#include "server/support/clock.hpp"

namespace reeve::metrics {

/// A plain copy of a TimeHistogram.
struct Times {
  scheduler::Histogram buckets;
  Duration sum{};

  std::uint64_t count() const {
    return std::accumulate(buckets.counts.begin(), buckets.counts.end(), std::uint64_t{0});
  }

  Times& operator+=(const Times& more) {
    for (std::size_t bucket = 0; bucket < buckets.counts.size(); ++bucket) {
      buckets.counts[bucket] += more.buckets.counts[bucket];
    }
    sum += more.sum;
    return *this;
  }
};

class TimeHistogram {
 public:
  void add(Duration span) {
    std::size_t bucket = 0;
    while (bucket + 1 < counts_.size() && span > scheduler::Histogram::bound(bucket)) ++bucket;
    counts_[bucket].fetch_add(1, std::memory_order_relaxed);
    sum_.fetch_add(span.count(), std::memory_order_relaxed);
  }

  /// A span that is being added meanwhile may be in the buckets and not yet in the sum.
  Times read() const {
    Times times{.sum = Duration{sum_.load(std::memory_order_relaxed)}};
    for (std::size_t bucket = 0; bucket < counts_.size(); ++bucket) {
      times.buckets.counts[bucket] = counts_[bucket].load(std::memory_order_relaxed);
    }
    return times;
  }

 private:
  std::array<std::atomic<std::uint64_t>, scheduler::Histogram::bounds_in_microseconds.size() + 1> counts_{};
  std::atomic<Duration::rep> sum_{0};
};

}  // namespace reeve::metrics
