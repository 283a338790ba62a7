// Which tasks are stuck, and which triggers trip. It reads no clock, and goes by the ages in the snapshots.
#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "server/threads/thread_snapshot.hpp"

namespace reeve::threads {

/// Trips while at least `count` threads in its scope have been in one task for `max_time`. The scope is an executor,
/// all those of one owner, or with neither the whole server.
struct TriggerRule {
  const Executor* executor = nullptr;
  const void* owner = nullptr;
  std::optional<Duration> max_time;  ///< defaults to the server's stuck time
  std::size_t count = 1;             ///< 0 never trips
};

/// Whether the thread runs anything that could become stuck.
bool is_watched(const ThreadSnapshot& thread);

/// The outermost task on the thread that has run for `max_time`, or for the time of a trigger that covers it. Null
/// if there is none.
const TaskSnapshot* find_stuck_task(const ThreadSnapshot& thread, Duration max_time,
                                    std::span<const TriggerRule> triggers);

bool trips(const TriggerRule& trigger, std::span<const ThreadSnapshot> threads, Duration server_max_time);

}  // namespace reeve::threads
