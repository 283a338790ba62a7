// Orders the waiting tasks by fair share and by response-time goal. Not thread-safe.
//
// The levels are the root, maximum-threads constraints, goal groups, request classes and queues; the second and third
// are optional. A node has a *virtual time*: what its tasks have used, divided by its share. The child with the lowest
// virtual time goes first.
//
// A node is in its parent's heap exactly when a task waits below it and it is not a full maximum. Virtual time grows
// while tasks run, but is updated only when the node is looked at. So a key in a heap is a lower bound, and a top whose
// key is up to date is the true minimum.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "server/scheduler/heap.hpp"
#include "server/support/clock.hpp"

namespace reeve::scheduler {

struct ShareNode {
  enum class Kind : std::uint8_t {
    shares,      ///< the root or a maximum; orders its children by virtual time
    goals,       ///< orders its children by wait against tolerable wait
    class_node,  ///< a request class; orders its queues by the arrival of their oldest tasks
    queue,       ///< a leaf
  };

  explicit ShareNode(Kind node_kind, ShareNode* node_parent = nullptr) : parent(node_parent), kind(node_kind) {}
  bool has_work() const { return running > 0 || waiting > 0; }

  ShareNode* parent;
  std::size_t position = not_in_heap;
  Heap<ShareNode> children;
  Kind kind;
  bool full = false;
  int share = 0;  ///< a class's own share; in the nodes above, the sum over the classes that have work
  int running = 0;
  int waiting = 0;  ///< how many queues below it have tasks
  double load = 0;

  double virtual_time = 0;
  double updated_at_seconds = 0;
  double updated_at_cpu_part = 0;

  double min_virtual_time = 0;  ///< of a shares node; a child below it is raised to it, so idling earns nothing
  std::size_t limit = 0;        ///< of a shares node: its threads, or 0 for as many as the root

  std::uint64_t serial = 0;     ///< of a queue, that of its oldest task
  TimePoint since;              ///< of a queue, its oldest task's arrival; of a goals node, when it was last sorted
  double tolerable_wait = 1;    ///< of a class with a goal, in seconds
  std::size_t sort_credit = 0;  ///< of a goals node
};

/// Is shown the queues in the order in which they should be served, until it accepts one.
class QueueFilter {
 public:
  /// True if the queue's oldest task may start.
  virtual bool accepts(ShareNode& queue) = 0;
  /// The queues shown from now on belong to classes that rank after all those shown so far.
  virtual void note_next_rank() = 0;
  virtual bool has_given_up() const = 0;

 protected:
  ~QueueFilter() = default;
};

class ShareTree {
 public:
  ShareNode& root() { return root_; }

  /// Call before anything else that happens at `now`, which never goes back.
  void advance(TimePoint now, double cpus);

  /// The queue's oldest task is now the one that arrived as number `serial`, at `since`.
  void set_head(ShareNode& queue, std::uint64_t serial, TimePoint since);
  void set_empty(ShareNode& queue);
  void set_full(ShareNode& maximum, bool full);

  /// Charges a class for CPU time that was used outside its own tasks. A negative amount is a refund.
  void add_cpu_time(ShareNode& class_node, double seconds);

  /// Changes the number and the load of the running tasks that a class is charged for.
  void charge(ShareNode& class_node, int running, double load) { adjust(class_node, running, load, 0); }

  /// Call at each start, while the task is still in its queue.
  void raise_min_virtual_times(ShareNode& queue);

  /// The first queue that `filter` accepts, or null.
  ShareNode* find(QueueFilter& filter) { return find_below(root_, filter); }

  /// The virtual time by which the queue is ranked within its ShareGroup.
  double virtual_time_of(ShareNode& queue);

 private:
  void adjust(ShareNode& class_node, int running, double load, int waiting);
  void update_virtual_time(ShareNode& node);
  void relink(ShareNode& from);
  void join(ShareNode& node);
  double key_of(ShareNode& node);
  ShareNode& first_child(ShareNode& node);
  void sort_goals(ShareNode& goals);
  ShareNode* find_below(ShareNode& node, QueueFilter& filter);
  void put_back(ShareNode& parent, std::size_t mark, const ShareNode* chosen);

  ShareNode root_{ShareNode::Kind::shares};
  TimePoint now_;
  double seconds_ = 0;
  double cpus_ = 1;
  double cpu_part_ = 0;  ///< the integral of 1 / max(CPUs, load): the part of the CPUs that a load of 1 has had
  std::vector<ShareNode*> passed_over_;
};

}  // namespace reeve::scheduler
