// What the scheduler knows of a task. threads::Task derives from it, so queueing a task allocates nothing.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "server/scheduler/intrusive_list.hpp"
#include "server/scheduler/queue_hold.hpp"
#include "server/support/call_context.hpp"
#include "server/support/clock.hpp"

namespace reeve::scheduler {

struct ClassQueue;
struct HeldPlace;
struct KeyQueue;
struct Run;

class Schedulable {
 public:
  /// Whether anyone still wants the result.
  enum class Interest : std::uint8_t {
    wanted,
    only_if_prompt,  ///< its client has half-closed, so it is wanted only if it can start without waiting
    none,
  };

  /// For whom the task runs. It is CallContext::current() while the task runs, and its caller chooses the request
  /// class. Set it before submitting the task; to inherit, pass CallContext::current().
  void set_context(CallContext context) { context_ = std::move(context); }
  const CallContext& context() const { return context_; }

  /// The rule by which every kind of pool drops a queued task. `found_no_room` says that a limit was full when the task
  /// arrived. A task that met no full limit has still had to wait if it has been queued for over 100 ms.
  bool is_abandoned(bool found_no_room, Duration waited) const {
    const Interest now = interest.load(std::memory_order_relaxed);
    if (now != Interest::only_if_prompt) return now == Interest::none;
    return found_no_room || waited > std::chrono::milliseconds(100);
  }

  /// Any address that stands for the servlet, bean or consumer. A work manager must see only a fixed few of them. The
  /// scheduler learns the cost of each separately, so that a slow one does not hold up a quick one. Set it before
  /// submitting the task, or leave it null.
  const void* component = nullptr;
  std::string_view component_name;  ///< for recordings; it must outlive the task

  /// The task's key, if its work manager shares by a header or by the client's address. The other keys are taken from
  /// the caller. Set it before submitting the task.
  std::string share_key;
  std::uint32_t client_hash = 0;  ///< for recordings: hash_of_key() of the key that the client's address would give

  /// Whether a work manager that shares by key may refuse the task after admitting it, to make room for another key's.
  /// That is so for a request, but not for work whose submitter has been told that it was accepted.
  bool can_give_way = false;

  /// Only a request is left in the queue for want of a database connection. Other work may be awaited by a task that
  /// holds one.
  bool is_request = false;

  /// The submitter may set it at any time. A task that is no longer wanted is refused instead of started.
  std::atomic<Interest> interest{Interest::wanted};

  /// Time in the queue, and what held the task there. The executor sets them when the task leaves the queue.
  Duration queue_wait{};
  QueueHold held_by;

  // The rest belongs to the scheduler and the pools.

  struct QueueEntry {
    ClassQueue* queue = nullptr;    ///< null unless the task is queued
    KeyQueue* key_queue = nullptr;  ///< null unless it is queued in a work manager that shares by key
    TimePoint since;
    std::uint64_t serial = 0;        ///< counts arrivals
    std::uint64_t scheduled_by = 0;  ///< the serial of the task that submitted it, if one did
    bool found_no_room = false;
  } entry;
  ListHook<Schedulable> queue_hook;
  ListHook<Schedulable> key_hook;

  /// When the task's own code began. See Scheduler::note_late_start().
  std::atomic<TimePoint> began{};

  /// While the task runs, the innermost Run on its thread, or null if there is none. Only that thread uses it.
  Run* innermost_run = nullptr;

  /// Set while the task runs, if its place is to stay taken after its end.
  HeldPlace* held_place = nullptr;

 protected:
  Schedulable() = default;
  ~Schedulable() = default;

 private:
  CallContext context_;
};

}  // namespace reeve::scheduler
