// The objects that the scheduler keeps. Only the scheduler changes them; the pool may read those that it is given.
//
// A WorkManagerState has a ComponentState for each servlet, bean or consumer that has sent it a task. A ComponentState
// has a ClassQueue for each request class that its callers have been given. Tasks wait in the ClassQueues.
//
// Each ClassQueue is also a leaf of the ShareTree. Its parent is the ClassNode of its request class, in the ShareGroup
// of its maximum-threads constraint, or in the root's ShareGroup if it has no maximum.
//
// With share-by, a waiting task is also in a KeyQueue of its key, which is in the KeyTable of its work manager.
//
// Nothing points into a request class or a constraint that no work manager names. So the last reference to one may be
// dropped on any thread, without the pool's mutex.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "server/scheduler/accounted_limit.hpp"
#include "server/scheduler/cpu_limiter.hpp"
#include "server/scheduler/held_place.hpp"
#include "server/scheduler/intrusive_list.hpp"
#include "server/scheduler/key_table.hpp"
#include "server/scheduler/lease_bound.hpp"
#include "server/scheduler/schedulable.hpp"
#include "server/scheduler/settings.hpp"
#include "server/scheduler/share_tree.hpp"
#include "server/scheduler/status.hpp"

namespace reeve::scheduler {

struct RequestClass {
  std::string name;
  std::string application;
  ClassSettings settings;

  std::uint64_t completed = 0;
  Duration thread_time{};
  Duration mean_thread_use{};
  Duration mean_response{};

  /// Zero for a class without a response-time goal.
  Duration goal() const;
  int share() const;
  /// How long a task can wait and still meet the goal: the goal minus the mean thread use, in seconds.
  double tolerable_wait() const;
  void count_completion(Duration wait, Duration use);
};

/// One request class within one ShareGroup.
struct ClassNode {
  ShareNode node{ShareNode::Kind::class_node};
  std::size_t queues = 0;
};

/// The request classes that compete for the same threads: those of one maximum, or those of the whole pool.
struct ShareGroup {
  explicit ShareGroup(ShareNode& parent) : node(parent), goals(ShareNode::Kind::goals, &parent) {}

  ShareNode& node;
  ShareNode goals;  ///< the parent of the classes that have a response-time goal
  std::unordered_map<const RequestClass*, ClassNode> class_nodes;
};

struct WorkManagerState;
struct ComponentState;

/// The waiting tasks of one component that have the same request class, oldest first. It is *ready* while it has a task
/// that max-threads-each does not hold back.
struct ClassQueue : ShareNode {
  ClassQueue() : ShareNode(Kind::queue) {}

  WorkManagerState* manager = nullptr;
  ComponentState* component = nullptr;
  RequestClass* request_class = nullptr;
  std::uint32_t origin = 0;                 ///< in the TaskLog
  std::size_t* waiting_at_share = nullptr;  ///< counts the waiting tasks of this share; null for essential work
  IntrusiveList<Schedulable, &Schedulable::queue_hook> tasks;
  ListHook<ClassQueue> minimum_hook;
  ListHook<ClassQueue> expiry_hook;

  // Only a work manager with share-by uses these.
  Heap<KeyQueue> ready_keys;  ///< of the keys that may have another thread, by virtual time
  ListHook<ClassQueue> ready_hook;
};

struct ComponentState : ComponentLoad {
  std::vector<std::unique_ptr<ClassQueue>> queues;
  LeaseBound lease_bound;
};

struct Constraint {
  ConstraintKind kind = ConstraintKind::max_threads;
  std::string name;
  std::string application;
  std::size_t count = 0;  ///< 0 constrains nothing
  std::size_t queue_size = 0;
  std::size_t running = 0;  ///< for a capacity, deferred tasks too
  std::size_t waiting = 0;

  // Only a maximum uses these.
  ShareNode node{ShareNode::Kind::shares};
  ShareGroup group{node};

  // Only a minimum uses these.
  IntrusiveList<ClassQueue, &ClassQueue::minimum_hook> waiting_queues;
  ListHook<Constraint> unmet_hook;
};

inline bool is_full(const ConstraintRef& maximum) { return maximum && maximum->node.full; }
inline bool is_unmet(const ConstraintRef& minimum) { return minimum && minimum->running < minimum->count; }

/// What all the work managers of one version of an application use together.
struct VersionUse {
  VersionUse(const accounts::Owner& version, AccountedLimit& pool_threads, AccountedLimit& shared_capacity)
      : owner(version), threads(pool_threads, version), capacity(shared_capacity, version) {}

  void set_has_floors(bool has_floors) {
    threads.set_has_floor(has_floors);
    capacity.set_has_floor(has_floors);
  }

  const accounts::Owner owner;
  LimitUse threads;
  LimitUse capacity;
  std::size_t managers = 0;
};

/// One version's instance of a work manager.
struct WorkManagerState {
  std::string name;
  VersionUse* version = nullptr;
  void* executor = nullptr;  ///< the pool's object for it, which the scheduler only stores
  WorkManagerSettings settings;
  bool closed = false;
  Counters counters;
  RequestClass own_class;  ///< for tasks that the settings give no class
  std::unordered_map<const void*, ComponentState> components;
  IntrusiveList<HeldPlace, &HeldPlace::hook> deferred;

  // Only a work manager with share-by uses these.
  std::shared_ptr<KeyTable> keys;  ///< shared with the instances of the application's other versions
  IntrusiveList<ClassQueue, &ClassQueue::ready_hook> ready_queues;
};

/// The max-threads-each that applies to the tasks in `queue`, or 0 if there is none.
inline std::size_t maximum_of(const KeyQueue& queue) {
  return queue.class_queue->manager->settings.share_by->max_threads_each;
}

inline bool is_at_its_maximum(const KeyQueue& queue) {
  return maximum_of(queue) > 0 && queue.key->threads >= maximum_of(queue);
}

/// Whether the task is queued, and its key has all the threads that one key may have.
inline bool is_held_by_its_key(const Schedulable& task) {
  return task.entry.key_queue != nullptr && is_at_its_maximum(*task.entry.key_queue);
}

/// A task that is running. A task under a maximum-threads constraint holds one *slot* of it.
struct Run {
  Schedulable* task = nullptr;
  ClassQueue* queue = nullptr;
  ShareNode* class_node = nullptr;  ///< is charged for it: its queue's parent, unless it took another queue's turn
  KeyState* key = nullptr;          ///< set while it counts against a key
  std::uint64_t serial = 0;         ///< Runs are reused, so whoever keeps a pointer without the mutex keeps this too
  ThreadId thread;
  TimePoint started;
  TimePoint last_runnable;
  Demand demand;
  bool measure = false;  ///< whether the pool should measure its usage for finish()
  bool seen_blocked = false;
  bool is_orphan = false;           ///< its work manager has been closed, so it counts against no limit
  bool waits = false;               ///< it is waiting for other tasks
  Duration work_wait{};             ///< how long it has waited for them, the present wait left out
  ShareNode* delayed_by = nullptr;  ///< the class of the task that its worker had to complete first

  LeaseUse leases;
  bool counts_for_lease_bound = false;
  bool has_used_up_lease_wait = false;  ///< it has been queued for as long as it may wait for a connection

  // These are for a worker that waits for a task and runs that task itself.
  bool on_own_thread = true;   ///< false if this task runs on a waiter's thread
  bool holds_slot = true;      ///< false while a task that this one waits for is using its slot
  bool has_key_thread = true;  ///< false if it runs on the thread of a waiter that has the same key
  Run* outer = nullptr;        ///< the waiting task
  Run* slot_owner = nullptr;   ///< the waiting task whose slot this one is using
  Duration nested{};           ///< the time that this task's thread spent running others

  ListHook<Run> hook;
};

}  // namespace reeve::scheduler
