// How many spans of time fell between fixed bounds. A plain value; its owner guards it.
#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>

#include "server/support/clock.hpp"

namespace reeve::scheduler {

struct Histogram {
  static constexpr std::array<std::int64_t, 15> bounds_in_microseconds{
      100,     500,     1'000,     5'000,     10'000,    25'000,     50'000,    100'000,
      250'000, 500'000, 1'000'000, 2'500'000, 5'000'000, 10'000'000, 60'000'000};

  static constexpr Duration bound(std::size_t bucket) {
    return std::chrono::microseconds{bounds_in_microseconds[bucket]};
  }

  /// Searches from the short end, because the cost of the search matters only for short tasks.
  void add(Duration span) {
    std::size_t bucket = 0;
    while (bucket < bounds_in_microseconds.size() && span > bound(bucket)) ++bucket;
    ++counts[bucket];
  }

  /// Each counts the spans up to its bound and above the one before. The last has no bound.
  std::array<std::uint64_t, bounds_in_microseconds.size() + 1> counts{};
};

}  // namespace reeve::scheduler
