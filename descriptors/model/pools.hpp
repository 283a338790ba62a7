// Named thread pools and thread factories, as plain values. Sizes have their per-CPU part added in.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "descriptors/location.hpp"

namespace reeve::descriptors {

struct ThreadFactory {
  std::string name;
  Location location;
  std::string group_name;  // may be empty
  std::string thread_name_pattern = "pool-%f-thread-%t";
  std::optional<int> priority;            // 1 to 10
  std::vector<int> cpu_affinity;          // ascending; empty: any CPU
  std::optional<std::size_t> stack_size;  // bytes

  bool operator==(const ThreadFactory&) const = default;
};

enum class PoolKind : std::uint8_t { bounded, unbounded, queueless, scheduled };

std::string_view to_string(PoolKind kind);

struct ThreadPool {
  std::string name;
  Location location;
  std::string profile;  // in a JBoss domain.xml
  PoolKind kind = PoolKind::bounded;
  bool blocking = false;
  int core_threads = 1;                               // equals max_threads unless the pool is bounded
  int max_threads = 1;                                // at least 1, and at least core_threads
  std::optional<int> queue_length;                    // bounded pools only
  std::optional<std::chrono::nanoseconds> keepalive;  // none: idle threads stay
  bool allow_core_timeout = false;
  ThreadFactory thread_factory;  // the one that it names, else "%G - %t" in group "<pool>-threads"
  std::optional<Name> handoff;   // a pool, or a work manager of the domain (which is looked for first); never a loop

  bool operator==(const ThreadPool&) const = default;
};

}  // namespace reeve::descriptors
