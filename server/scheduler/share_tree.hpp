// Whose turn it is: root, maximum constraints, goal groups, accounts, lanes. Not thread-safe.
//
// A node is in its parent's heap exactly when something below it waits and it is not full. Virtual time runs while
// requests run, and is brought up to date only when looked at. It never falls while a node is in a heap, so a stale
// key is a lower bound, and a top whose key is fresh is the true minimum.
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
    class_node,  ///< one class under one parent; orders its lanes by arrival
    queue,       ///< a leaf
  };

  explicit ShareNode(Kind node_kind, ShareNode* node_parent = nullptr) : parent(node_parent), kind(node_kind) {}
  bool has_work() const { return running > 0 || waiting > 0; }

  ShareNode* parent;
  std::size_t position = not_in_heap;
  Heap<ShareNode> children;
  Kind kind;
  bool full = false;
  int share = 0;  ///< an account's own; above, the sum of the accounts that have work
  int running = 0;
  int waiting = 0;  ///< lanes
  double load = 0;

  double virtual_time = 0;
  double updated_at_seconds = 0;
  double updated_at_cpu_part = 0;

  double min_virtual_time = 0;  ///< of a shares node: no child is below it
  std::size_t limit = 0;        ///< of a shares node: its threads, or 0 for as many as the root

  std::uint64_t serial = 0;     ///< of a lane, its oldest request's
  TimePoint since;              ///< of a lane, its oldest request's arrival; of a goals node, when it was last sorted
  double tolerable_wait = 1;    ///< of an account with a goal, in seconds
  std::size_t sort_credit = 0;  ///< of a goals node
};

/// Looks at lanes in the order of their turns.
class QueueFilter {
 public:
  /// True if the lane may start.
  virtual bool accepts(ShareNode& queue) = 0;
  /// The lanes seen from now on have a later turn than all seen so far.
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

  /// The lane's oldest request is now the one that arrived as number `serial`, at `since`.
  void set_head(ShareNode& queue, std::uint64_t serial, TimePoint since);
  void set_empty(ShareNode& queue);
  void set_full(ShareNode& maximum, bool full);

  /// Changes what an account is being charged for.
  void charge(ShareNode& class_node, int running, double load) { adjust(class_node, running, load, 0); }

  /// Call at each start, while the request is still in its lane.
  void raise_min_virtual_times(ShareNode& queue);

  /// The first lane that `judge` accepts.
  ShareNode* find(QueueFilter& filter) { return find_below(root_, filter); }

  /// The virtual time that decides the lane's turn.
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
  double cpu_part_ = 0;  ///< the integral of 1 / max(CPUs, load): the part of the CPUs that a load of 1 has had
  std::vector<ShareNode*> passed_over_;
};

}  // namespace reeve::scheduler
