// Remembers which plain reads have lately been quick, so that they can share a connection. Thread-safe, without a lock.
//
// Each statement has a score. A quick run adds one, and a slow or failed run halves it. The table has a fixed size, and
// a statement that takes the place of another starts from nothing.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <string_view>

#include "server/support/clock.hpp"

namespace reeve::resources {

class QuickReads {
 public:
  static constexpr Duration quick = std::chrono::milliseconds{5};

  /// One application's statement. Its low bits are zero, since they hold the score in the table.
  using Key = std::uint64_t;

  static Key key_of(std::string_view application, std::string_view sql) {
    const std::hash<std::string_view> hash;
    return (hash(sql) * 31 + hash(application)) & ~highest_score;
  }

  bool contains(Key key) const { return score_of(key) >= trusted_score; }

  /// For a run that failed, pass Duration::max().
  void note_run(Key key, Duration took) {
    const std::uint64_t score = score_of(key);
    const std::uint64_t next = took < quick ? std::min(score + 1, highest_score) : score / 2;
    if (next != score) entries_[place_of(key)].store(key | next, std::memory_order_relaxed);
  }

 private:
  static constexpr std::uint64_t trusted_score = 8;
  static constexpr std::uint64_t highest_score = 15;
  static constexpr std::size_t size = 1024;

  static std::size_t place_of(Key key) { return (key >> 32U) % size; }

  std::uint64_t score_of(Key key) const {
    const std::uint64_t entry = entries_[place_of(key)].load(std::memory_order_relaxed);
    return (entry & ~highest_score) == key ? entry & highest_score : 0;
  }

  std::array<std::atomic<std::uint64_t>, size> entries_{};
};

}  // namespace reeve::resources
