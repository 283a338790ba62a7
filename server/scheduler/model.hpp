// The things that the scheduler keeps. Only it changes them; its driver may read those that it is handed.
//
// A work manager's instance is a Queue. It has a Route for each component, and a route has a Lane for each class that
// its callers have been given. A lane hangs in the tree below its class's Account, in its maximum's Group or the
// root's. Nothing points into a class or constraint that no queue names, so their last holder may drop them anywhere.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "server/scheduler/cpu_limiter.hpp"
#include "server/scheduler/intrusive_list.hpp"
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

  /// Zero unless it has one.
  Duration goal() const;
  int share() const;
  /// The goal less the mean thread use, in seconds.
  double tolerable_wait() const;
  void count_completion(Duration wait, Duration use);
};

struct ClassNode {
  ShareNode node{ShareNode::Kind::class_node};
  std::size_t queues = 0;
};

/// All who compete for the same threads: a maximum's, or the pool's.
struct ShareGroup {
  explicit ShareGroup(ShareNode& parent) : node(parent), goals(ShareNode::Kind::goals, &parent) {}

  ShareNode& node;
  ShareNode goals;
  std::unordered_map<const RequestClass*, ClassNode> class_nodes;
};

struct WorkManagerState;
struct ComponentState;

struct ClassQueue : ShareNode {
  ClassQueue() : ShareNode(Kind::queue) {}

  WorkManagerState* manager = nullptr;
  ComponentState* component = nullptr;
  RequestClass* request_class = nullptr;
  std::size_t* waiting_at_share = nullptr;  ///< its entry in the count for shared capacity; null if exempt
  IntrusiveList<Schedulable, &Schedulable::queue_hook> tasks;
  ListHook<ClassQueue> minimum_hook;
  ListHook<ClassQueue> expiry_hook;
};

struct ComponentState : ComponentLoad {
  std::vector<std::unique_ptr<ClassQueue>> queues;
};

struct Constraint {
  ConstraintKind kind = ConstraintKind::max_threads;
  std::string name;
  std::string application;
  std::size_t count = 0;  ///< 0 constrains nothing
  std::size_t queue_size = 0;
  std::size_t running = 0;
  std::size_t waiting = 0;

  // Of a maximum.
  ShareNode node{ShareNode::Kind::shares};
  ShareGroup group{node};

  // Of a minimum.
  IntrusiveList<ClassQueue, &ClassQueue::minimum_hook> waiting_queues;
  ListHook<Constraint> unmet_hook;
};

inline bool is_full(const ConstraintRef& maximum) { return maximum && maximum->node.full; }
inline bool is_unmet(const ConstraintRef& minimum) { return minimum && minimum->running < minimum->count; }

struct ApplicationState {
  std::size_t threads = 0;
  std::size_t managers = 0;
};

struct WorkManagerState {
  std::string name;
  std::string application_name;
  ApplicationState* application = nullptr;
  void* owner = nullptr;  ///< the driver's
  WorkManagerSettings settings;
  bool closed = false;
  Counters counters;
  RequestClass own_class;  ///< for work that is given no other
  std::unordered_map<const void*, ComponentState> components;
};

/// A request that runs. Records are reused and never freed, so a stale pointer is told by its serial.
struct Run {
  Schedulable* task = nullptr;
  ClassQueue* queue = nullptr;
  std::uint64_t serial = 0;
  ThreadId thread;
  TimePoint started;
  TimePoint last_runnable;
  Demand demand;
  bool measure = false;  ///< finish() would like its usage
  bool seen_blocked = false;
  bool waits = false;  ///< for other work

  bool on_own_thread = true;  ///< false when a waiter runs it
  bool holds_slot = true;     ///< false while its slot under the maximum is lent
  Run* outer = nullptr;       ///< the waiter's own request
  Run* slot_owner = nullptr;
  Duration nested{};  ///< spent running other requests

  ListHook<Run> hook;
};

}  // namespace reeve::scheduler
