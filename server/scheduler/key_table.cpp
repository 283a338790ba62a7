#include "server/scheduler/key_table.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <limits>

#include "server/scheduler/key_text.hpp"

namespace reeve::scheduler {
namespace {

constexpr Duration longest_idle_time = std::chrono::seconds(10);
constexpr std::size_t keys_reported = 5;

/// Both are in seconds on one thread. The first is the most that a key can save up while it cannot run. The second is
/// the most that it can still owe when it begins to wait again.
constexpr double longest_key_credit = 1;
constexpr double longest_key_debt = 10;

void update_virtual_time(KeyState& key, TimePoint now) {
  key.virtual_time += key.growth * to_seconds(now - key.updated_at);
  key.updated_at = now;
}

bool is_forgotten(const KeyState& key, TimePoint now) {
  return key.held() == 0 && now - key.updated_at > longest_idle_time;
}

}  // namespace

std::string_view KeyTable::name_of(const Schedulable& task) const {
  const bool is_user = source_.kind == KeySource::Kind::user;
  if (!is_user && source_.kind != KeySource::Kind::tenant) return task.share_key;
  const Caller* caller = task.context().caller.get();
  if (caller == nullptr) return {};
  return is_user ? caller->user : caller->tenant;
}

const KeyState* KeyTable::find(std::string_view name) const {
  const auto found = name.size() > longest_key ? keys_.find(bounded_key(name)) : keys_.find(name);
  return found != keys_.end() ? &found->second : nullptr;
}

KeyState& KeyTable::enter(std::string_view name, TimePoint now) {
  while (!idle_.empty() && is_forgotten(idle_.front(), now)) forget_oldest_idle();
  auto found = keys_.find(name);
  if (found == keys_.end()) found = keys_.try_emplace(bounded_key(name)).first;
  KeyState& key = found->second;
  key.name = found->first;
  file(key, now);
  return key;
}

/// Puts the key in the heap and the list in which its counts say that it belongs.
void KeyTable::file(KeyState& key, TimePoint now) {
  update_virtual_time(key, now);
  if (key.revocable > 0) {
    can_give_way_.put(key, -static_cast<double>(key.held()));
  } else if (key.position != not_in_heap) {
    can_give_way_.erase(key);
  }
  idle_.include(key, false);
  if (key.held() == 0) idle_.push_back(key);
  if (idle_.size() > most_idle_keys) forget_oldest_idle();
}

void KeyTable::forget_oldest_idle() {
  KeyState& key = idle_.front();
  idle_.erase(key);
  keys_.erase(keys_.find(key.name));
}

KeyState& KeyTable::enqueue(Schedulable& task, int share, TimePoint now) {
  KeyState& key = enter(name_of(task), now);
  if (key.waiting++ == 0) {
    // The smallest possible step, so that keys which owe nothing are served in order of arrival.
    start_time_ = std::nextafter(start_time_, std::numeric_limits<double>::max());
    key.virtual_time = std::clamp(key.virtual_time, start_time_, start_time_ + longest_key_debt / share);
  }
  auto queue = std::ranges::find_if(key.queues, [&task](const KeyQueue& each) {
    return each.class_queue == task.entry.queue && each.can_give_way == task.can_give_way;
  });
  if (queue == key.queues.end()) {
    queue = key.queues.insert(queue, {.key = &key, .class_queue = task.entry.queue, .can_give_way = task.can_give_way});
  }
  queue->tasks.push_back(task);
  task.entry.key_queue = &*queue;
  if (queue->can_give_way) ++key.revocable;
  file(key, now);
  return key;
}

KeyState& KeyTable::dequeue(Schedulable& task, TimePoint now) {
  KeyQueue& queue = *std::exchange(task.entry.key_queue, nullptr);
  KeyState& key = *queue.key;
  queue.tasks.erase(task);
  --key.waiting;
  if (queue.can_give_way) --key.revocable;
  if (queue.tasks.empty()) key.queues.remove_if([](const KeyQueue& each) { return each.tasks.empty(); });
  file(key, now);
  return key;
}

void KeyTable::count_running(KeyState& key, int change, TimePoint now) {
  key.running += change;
  file(key, now);
}

void KeyTable::count_deferred(KeyState& key, int change, TimePoint now) {
  key.deferred += change;
  file(key, now);
}

void KeyTable::count_thread(KeyState& key, int change, int share, TimePoint now) {
  update_virtual_time(key, now);
  key.threads += change;
  key.growth = key.threads > 0 ? key.growth + static_cast<double>(change) / share : 0;
}

void KeyTable::note_turn(KeyState& key, int share, TimePoint now) {
  update_virtual_time(key, now);
  key.virtual_time = std::max(key.virtual_time, start_time_ - longest_key_credit / share);

  // If the start time only followed the key whose turn it is, a stream of new keys would keep it where it is for ever,
  // and starve every key that has already run. So each turn also moves it on by one key's part of a task. It stays
  // within half a task of this key, so that a new key still goes before this one's next task.
  const double task = last_task_seconds_ / share;
  const double moved_on = start_time_ + task / static_cast<double>(active_keys());
  start_time_ = std::max({start_time_, key.virtual_time, std::min(moved_on, key.virtual_time + task / 2)});
}

void KeyTable::note_end(KeyState& key, Duration thread_time) {
  key.thread_time += thread_time;
  last_task_seconds_ = std::min(to_seconds(thread_time), longest_key_credit);
}

KeyQueue& KeyTable::first_of(Heap<KeyQueue>& queues, TimePoint now) {
  while (true) {
    KeyQueue& top = queues.top();
    update_virtual_time(*top.key, now);
    if (top.key->virtual_time <= queues.top_key()) return top;
    queues.put(top, top.key->virtual_time);
  }
}

Schedulable* KeyTable::task_to_give_way(std::size_t held) const {
  if (can_give_way_.empty() || can_give_way_.top().held() <= held) return nullptr;
  Schedulable* newest = nullptr;
  for (const KeyQueue& queue : can_give_way_.top().queues) {
    if (!queue.can_give_way) continue;
    if (newest == nullptr || queue.tasks.back().entry.serial > newest->entry.serial) newest = &queue.tasks.back();
  }
  return newest;
}

std::vector<KeyStatus> KeyTable::heaviest_keys(TimePoint now) const {
  std::vector<const KeyState*> heaviest;
  const auto weight = [](const KeyState* key) { return std::pair{key->held(), key->thread_time}; };
  for (const auto& [name, key] : keys_) {
    if (is_forgotten(key, now)) continue;
    heaviest.insert(std::ranges::upper_bound(heaviest, weight(&key), std::greater{}, weight), &key);
    if (heaviest.size() > keys_reported) heaviest.pop_back();
  }
  std::vector<KeyStatus> rows;
  rows.reserve(heaviest.size());
  for (const KeyState* key : heaviest) {
    rows.push_back(
        {printable_key(key->name), key->waiting, key->running, key->deferred, key->rejected, key->thread_time});
  }
  return rows;
}

}  // namespace reeve::scheduler
