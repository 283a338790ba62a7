#include "server/scheduler/share_tree.hpp"

#include <algorithm>

namespace reeve::scheduler {
namespace {

/// Both are in seconds of sole use of the CPUs or threads. The first is the most that a class can save up while it
/// cannot run. The second is the most that it can still owe when it comes back after a time without work.
constexpr double longest_credit = 1;
constexpr double longest_debt = 10;

/// Each search pays for sorting this many members of a goal group. So a small group is sorted at every search, and a
/// large one less often.
constexpr std::size_t members_sorted_per_search = 8;

}  // namespace

void ShareTree::advance(TimePoint now, double cpus) {
  if (root_.running > 0) {
    const double elapsed = to_seconds(now - now_);
    seconds_ += elapsed;
    cpu_part_ += elapsed / std::max(cpus, root_.load);
  }
  now_ = now;
  cpus_ = cpus;
}

void ShareTree::add_cpu_time(ShareNode& class_node, double seconds) {
  const double part_of_cpus = seconds / std::max(cpus_, root_.load);
  for (ShareNode* node = &class_node; node->parent != nullptr; node = node->parent) {
    if (node->parent->kind != ShareNode::Kind::shares) continue;
    update_virtual_time(*node);
    node->virtual_time += part_of_cpus / std::max(node->share, class_node.share);
    if (node->position != not_in_heap) node->parent->children.put(*node, key_of(*node));
  }
}

void ShareTree::update_virtual_time(ShareNode& node) {
  const ShareNode& parent = *node.parent;
  if (node.running > 0) {
    const auto threads = static_cast<double>(parent.limit > 0 ? parent.limit : root_.limit);
    const double of_cpus = node.load * (cpu_part_ - node.updated_at_cpu_part);
    const double of_threads = node.running * (seconds_ - node.updated_at_seconds) / threads;
    node.virtual_time += std::max(of_cpus, of_threads) / node.share;
  }
  node.virtual_time = std::max(node.virtual_time, parent.min_virtual_time);
  node.updated_at_seconds = seconds_;
  node.updated_at_cpu_part = cpu_part_;
}

void ShareTree::adjust(ShareNode& class_node, int running, double load, int waiting) {
  const bool had_work = class_node.has_work();
  const bool has_work = class_node.running + running > 0 || class_node.waiting + waiting > 0;
  const int share = (static_cast<int>(has_work) - static_cast<int>(had_work)) * class_node.share;
  for (ShareNode* node = &class_node; node != nullptr; node = node->parent) {
    const bool was_idle = !node->has_work();
    if (node->parent != nullptr) update_virtual_time(*node);
    node->running += running;
    node->load += load;
    node->waiting += waiting;
    if (node != &class_node) node->share += share;
    if (was_idle && has_work && node->parent != nullptr) {
      node->virtual_time = std::min(node->virtual_time, node->parent->min_virtual_time + longest_debt / node->share);
    }
  }
}

void ShareTree::set_head(ShareNode& queue, std::uint64_t serial, TimePoint since) {
  if (queue.position == not_in_heap) adjust(*queue.parent, 0, 0, 1);
  queue.since = since;
  queue.serial = serial;
  queue.parent->children.put(queue, key_of(queue));
  relink(*queue.parent);
}

void ShareTree::set_empty(ShareNode& queue) {
  queue.parent->children.erase(queue);
  relink(*queue.parent);
  adjust(*queue.parent, 0, 0, -1);
}

void ShareTree::set_full(ShareNode& maximum, bool full) {
  if (maximum.full == full) return;
  maximum.full = full;
  relink(maximum);
}

void ShareTree::relink(ShareNode& from) {
  for (ShareNode* node = &from; node->parent != nullptr; node = node->parent) {
    ShareNode& parent = *node->parent;
    const bool belongs = !node->children.empty() && !node->full;
    const bool is_in = node->position != not_in_heap;
    if (!belongs) {
      if (is_in) parent.children.erase(*node);
    } else if (parent.kind == ShareNode::Kind::goals) {
      parent.children.put(*node, key_of(*node));
    } else if (!is_in) {
      join(*node);
    }
  }
}

void ShareTree::join(ShareNode& node) {
  ShareNode& parent = *node.parent;
  update_virtual_time(node);
  // The minimum rises only when a task starts. A sibling whose tasks hang starts none, yet its virtual time grows.
  // Without
  // this bound, a node that joined at the minimum would have all that time as credit.
  if (!parent.children.empty()) {
    node.virtual_time = std::max(node.virtual_time, first_child(parent).virtual_time - longest_credit / node.share);
  }
  parent.children.put(node, node.virtual_time);
}

double ShareTree::key_of(ShareNode& node) {
  if (node.kind == ShareNode::Kind::queue) return static_cast<double>(node.serial);
  if (node.parent->kind == ShareNode::Kind::goals) {
    return -to_seconds(node.parent->since - node.children.top().since) / node.tolerable_wait;
  }
  update_virtual_time(node);
  return node.virtual_time;
}

ShareNode& ShareTree::first_child(ShareNode& node) {
  while (node.kind == ShareNode::Kind::shares) {
    ShareNode& top = node.children.top();
    const double key = key_of(top);
    if (key <= node.children.top_key()) break;
    node.children.put(top, key);
  }
  return node.children.top();
}

void ShareTree::raise_min_virtual_times(ShareNode& queue) {
  for (ShareNode* node = queue.parent; node != nullptr; node = node->parent) {
    if (node->kind != ShareNode::Kind::shares || node->children.empty()) continue;
    node->min_virtual_time = std::max(node->min_virtual_time, first_child(*node).virtual_time);
  }
}

double ShareTree::virtual_time_of(ShareNode& queue) {
  ShareNode& class_node = *queue.parent;
  return key_of(class_node.parent->kind == ShareNode::Kind::goals ? *class_node.parent : class_node);
}

void ShareTree::sort_goals(ShareNode& goals) {
  goals.sort_credit += members_sorted_per_search;
  if (goals.sort_credit < goals.children.size()) return;
  goals.sort_credit = 0;
  goals.since = now_;
  goals.children.rekey_all([this](ShareNode& class_node) { return key_of(class_node); });
}

ShareNode* ShareTree::find_below(ShareNode& node, QueueFilter& filter) {
  if (node.kind == ShareNode::Kind::queue) return filter.accepts(node) ? &node : nullptr;
  if (node.kind == ShareNode::Kind::goals) sort_goals(node);

  const std::size_t mark = passed_over_.size();
  while (!node.children.empty()) {
    ShareNode& child = first_child(node);
    if (ShareNode* queue = find_below(child, filter)) {
      put_back(node, mark, &child);
      return queue;
    }
    if (node.kind != ShareNode::Kind::class_node) filter.note_next_rank();
    if (filter.has_given_up() || node.children.size() == 1) break;
    node.children.erase(child);
    passed_over_.push_back(&child);
  }
  put_back(node, mark, nullptr);
  return nullptr;
}

void ShareTree::put_back(ShareNode& parent, std::size_t mark, const ShareNode* chosen) {
  if (passed_over_.size() == mark) return;

  // Children that cannot start would keep the minimum low for ever, and a newcomer that began there would starve those
  // that can. So the children that were passed over move up, all by the same amount, which keeps their order.
  double lift = 0;
  if (chosen != nullptr && parent.kind == ShareNode::Kind::shares) {
    lift = std::max(0.0, chosen->virtual_time - longest_credit / chosen->share - passed_over_.back()->virtual_time);
  }
  for (; passed_over_.size() > mark; passed_over_.pop_back()) {
    ShareNode& child = *passed_over_.back();
    child.virtual_time += lift;
    parent.children.put(child, key_of(child));
  }
}

}  // namespace reeve::scheduler
