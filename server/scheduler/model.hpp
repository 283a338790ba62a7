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

#include "server/scheduler/cpu_gate.hpp"
#include "server/scheduler/list.hpp"
#include "server/scheduler/request.hpp"
#include "server/scheduler/settings.hpp"
#include "server/scheduler/status.hpp"
#include "server/scheduler/tree.hpp"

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

struct Account {
  Node node{Node::Kind::account};
  std::size_t lanes = 0;
};

/// All who compete for the same threads: a maximum's, or the pool's.
struct Group {
  explicit Group(Node& parent) : node(parent), goals(Node::Kind::goals, &parent) {}

  Node& node;
  Node goals;
  std::unordered_map<const RequestClass*, Account> accounts;
};

struct Queue;
struct Route;

struct Lane : Node {
  Lane() : Node(Kind::lane) {}

  Queue* queue = nullptr;
  Route* route = nullptr;
  RequestClass* request_class = nullptr;
  std::size_t* waiting_at_share = nullptr;  ///< its entry in the count for shared capacity; null if exempt
  List<Request, &Request::lane_link> requests;
  Link<Lane> minimum_link;
  Link<Lane> expiry_link;
};

struct Route : Profile {
  std::vector<std::unique_ptr<Lane>> lanes;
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
  Node node{Node::Kind::shares};
  Group group{node};

  // Of a minimum.
  List<Lane, &Lane::minimum_link> waiting_lanes;
  Link<Constraint> unmet_link;
};

inline bool is_full(const ConstraintRef& maximum) { return maximum && maximum->node.full; }
inline bool is_unmet(const ConstraintRef& minimum) { return minimum && minimum->running < minimum->count; }

struct Application {
  std::size_t threads = 0;
  std::size_t queues = 0;
};

struct Queue {
  std::string name;
  std::string application_name;
  Application* application = nullptr;
  void* owner = nullptr;  ///< the driver's
  WorkManagerSettings settings;
  bool closed = false;
  Counters counters;
  RequestClass own_class;  ///< for work that is given no other
  std::unordered_map<const void*, Route> routes;
};

/// A request that runs. Records are reused and never freed, so a stale pointer is told by its serial.
struct Run {
  Request* request = nullptr;
  Lane* lane = nullptr;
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
  Run* lender = nullptr;
  Duration nested{};  ///< spent running other requests

  Link<Run> link;
};

}  // namespace reeve::scheduler
