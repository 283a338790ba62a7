#include "server/scheduler/tree.hpp"

#include <algorithm>

namespace reeve::scheduler {
namespace {

/// In seconds of sole use of the contested resource: what may be saved up while unable to run, and what may still be
/// owed after a time without work.
constexpr double longest_credit = 1;
constexpr double longest_debt = 10;

/// A goal group is sorted afresh at a cost of this many members for each search, so a small one is always exact.
constexpr std::size_t members_sorted_per_search = 8;

}  // namespace

void Tree::advance(TimePoint now, double cpus) {
  if (root_.running > 0) {
    const double elapsed = to_seconds(now - now_);
    seconds_ += elapsed;
    cpu_part_ += elapsed / std::max(cpus, root_.load);
  }
  now_ = now;
}

void Tree::settle(Node& node) {
  const Node& parent = *node.parent;
  if (node.running > 0) {
    const auto threads = static_cast<double>(parent.limit > 0 ? parent.limit : root_.limit);
    const double of_cpus = node.load * (cpu_part_ - node.settled_cpu_part);
    const double of_threads = node.running * (seconds_ - node.settled_seconds) / threads;
    node.virtual_time += std::max(of_cpus, of_threads) / node.share;
  }
  node.virtual_time = std::max(node.virtual_time, parent.floor);
  node.settled_seconds = seconds_;
  node.settled_cpu_part = cpu_part_;
}

void Tree::adjust(Node& account, int running, double load, int waiting) {
  const bool had_work = account.has_work();
  const bool has_work = account.running + running > 0 || account.waiting + waiting > 0;
  const int share = (static_cast<int>(has_work) - static_cast<int>(had_work)) * account.share;
  for (Node* node = &account; node != nullptr; node = node->parent) {
    const bool was_idle = !node->has_work();
    if (node->parent != nullptr) settle(*node);
    node->running += running;
    node->load += load;
    node->waiting += waiting;
    if (node != &account) node->share += share;
    if (was_idle && has_work && node->parent != nullptr) {
      node->virtual_time = std::min(node->virtual_time, node->parent->floor + longest_debt / node->share);
    }
  }
}

void Tree::set_head(Node& lane, std::uint64_t serial, TimePoint since) {
  if (lane.position == not_in_heap) adjust(*lane.parent, 0, 0, 1);
  lane.since = since;
  lane.serial = serial;
  lane.parent->children.put(lane, key_of(lane));
  relink(*lane.parent);
}

void Tree::set_empty(Node& lane) {
  lane.parent->children.erase(lane);
  relink(*lane.parent);
  adjust(*lane.parent, 0, 0, -1);
}

void Tree::set_full(Node& maximum, bool full) {
  if (maximum.full == full) return;
  maximum.full = full;
  relink(maximum);
}

void Tree::relink(Node& from) {
  for (Node* node = &from; node->parent != nullptr; node = node->parent) {
    Node& parent = *node->parent;
    const bool belongs = !node->children.empty() && !node->full;
    const bool is_in = node->position != not_in_heap;
    if (!belongs) {
      if (is_in) parent.children.erase(*node);
    } else if (parent.kind == Node::Kind::goals) {
      parent.children.put(*node, key_of(*node));
    } else if (!is_in) {
      join(*node);
    }
  }
}

void Tree::join(Node& node) {
  Node& parent = *node.parent;
  settle(node);
  // The floor moves only at starts. Beside a sibling that hangs there are none, yet its virtual time runs on.
  if (!parent.children.empty()) {
    node.virtual_time = std::max(node.virtual_time, first_child(parent).virtual_time - longest_credit / node.share);
  }
  parent.children.put(node, node.virtual_time);
}

double Tree::key_of(Node& node) {
  if (node.kind == Node::Kind::lane) return static_cast<double>(node.serial);
  if (node.parent->kind == Node::Kind::goals) {
    return -to_seconds(node.parent->since - node.children.top().since) / node.tolerable_wait;
  }
  settle(node);
  return node.virtual_time;
}

Node& Tree::first_child(Node& node) {
  while (node.kind == Node::Kind::shares) {
    Node& top = node.children.top();
    const double key = key_of(top);
    if (key <= node.children.top_key()) break;
    node.children.put(top, key);
  }
  return node.children.top();
}

void Tree::raise_floors(Node& lane) {
  for (Node* node = lane.parent; node != nullptr; node = node->parent) {
    if (node->kind != Node::Kind::shares || node->children.empty()) continue;
    node->floor = std::max(node->floor, first_child(*node).virtual_time);
  }
}

double Tree::turn_of(Node& lane) {
  Node& account = *lane.parent;
  return key_of(account.parent->kind == Node::Kind::goals ? *account.parent : account);
}

void Tree::sort_goals(Node& goals) {
  goals.sort_credit += members_sorted_per_search;
  if (goals.sort_credit < goals.children.size()) return;
  goals.sort_credit = 0;
  goals.since = now_;
  goals.children.rekey_all([this](Node& account) { return key_of(account); });
}

Node* Tree::find_below(Node& node, Judge& judge) {
  if (node.kind == Node::Kind::lane) return judge.accepts(node) ? &node : nullptr;
  if (node.kind == Node::Kind::goals) sort_goals(node);

  const std::size_t mark = passed_over_.size();
  while (!node.children.empty()) {
    Node& child = first_child(node);
    if (Node* lane = find_below(child, judge)) {
      put_back(node, mark, &child);
      return lane;
    }
    if (node.kind != Node::Kind::account) judge.next_turn();
    if (judge.has_given_up() || node.children.size() == 1) break;
    node.children.erase(child);
    passed_over_.push_back(&child);
  }
  put_back(node, mark, nullptr);
  return nullptr;
}

void Tree::put_back(Node& parent, std::size_t mark, const Node* chosen) {
  if (passed_over_.size() == mark) return;

  // Those who cannot use their turn would hold the floor down for ever, and a newcomer placed on it would starve those
  // who can. They move up together, which keeps the shares among themselves.
  double lift = 0;
  if (chosen != nullptr && parent.kind == Node::Kind::shares) {
    lift = std::max(0.0, chosen->virtual_time - longest_credit / chosen->share - passed_over_.back()->virtual_time);
  }
  for (; passed_over_.size() > mark; passed_over_.pop_back()) {
    Node& child = *passed_over_.back();
    child.virtual_time += lift;
    parent.children.put(child, key_of(child));
  }
}

}  // namespace reeve::scheduler
