// What the scheduler knows of a piece of work. It is intrusive, so that queueing allocates nothing.
#pragma once

#include <atomic>
#include <cstdint>

#include "server/scheduler/intrusive_list.hpp"
#include "server/support/caller.hpp"
#include "server/support/clock.hpp"

namespace reeve::scheduler {

struct ClassQueue;

class Schedulable {
 public:
  /// Whether anyone still wants the result.
  enum class Interest : std::uint8_t {
    wanted,
    only_if_prompt,  ///< wanted unless the task has had to wait: its client has half-closed
    none,
  };

  /// Chooses the class under a context request class. Set before submitting.
  CallerRef caller;

  /// Any address that stands for the servlet, bean or consumer, one of a fixed few for each work manager. Costs are
  /// learned for each apart, so that a slow one does not hold up a quick one. Set before submitting, or left null.
  const void* component = nullptr;

  /// Set by the submitter at any time. A task that is no longer wanted is refused instead of started.
  std::atomic<Interest> interest{Interest::wanted};

  /// Time in the queue. Set by the executor before run().
  Duration queue_wait{};

  /// The scheduler's own.
  struct QueueEntry {
    ClassQueue* queue = nullptr;  ///< null unless it waits
    TimePoint since;
    std::uint64_t serial = 0;
    bool found_no_room = false;
  } entry;
  ListHook<Schedulable> queue_hook;

 protected:
  Schedulable() = default;
  ~Schedulable() = default;
};

}  // namespace reeve::scheduler
