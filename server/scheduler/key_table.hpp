// The keys of a work manager that has share-by: what each holds, and whose turn it is. Not thread-safe.
//
// A key has a *virtual time*: the thread time of its tasks, each divided by the share of the task's request class. The
// waiting key with the lowest goes first. A key that begins to wait starts no lower than the table's *start time*, so
// idling earns nothing. Virtual time is updated only when a key is looked at, so its value in a heap is a lower bound.
//
// A key that has no task is *idle*. A few idle keys are remembered for a short time, so that a client which sends one
// long request after another still pays for them. A pointer to an idle key is valid only until the next change.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "server/scheduler/heap.hpp"
#include "server/scheduler/intrusive_list.hpp"
#include "server/scheduler/schedulable.hpp"
#include "server/scheduler/status.hpp"

namespace reeve::scheduler {

struct KeyState;

/// The tasks of one ClassQueue that have the same key, oldest first.
struct KeyQueue {
  KeyState* key = nullptr;
  ClassQueue* class_queue = nullptr;
  bool can_give_way = false;  ///< the same for all of its tasks
  IntrusiveList<Schedulable, &Schedulable::key_hook> tasks;
  std::size_t position = not_in_heap;  ///< in ClassQueue::ready_keys
};

struct KeyState {
  std::size_t held() const { return waiting + running + deferred; }

  std::string_view name;
  std::list<KeyQueue> queues;  ///< none of them is empty
  std::size_t waiting = 0;
  std::size_t running = 0;
  std::size_t deferred = 0;
  std::size_t threads = 0;    ///< fewer than `running` if a task is being run by a waiter of the same key
  std::size_t revocable = 0;  ///< how many of the waiting tasks can give way
  std::uint64_t rejected = 0;
  Duration thread_time{};

  double virtual_time = 0;
  double growth = 0;  ///< of the virtual time, for each second
  TimePoint updated_at;

  std::size_t position = not_in_heap;  ///< in the heap of the keys that can give way
  ListHook<KeyState> idle_hook;
};

class KeyTable {
 public:
  static constexpr std::size_t most_idle_keys = 256;

  explicit KeyTable(KeySource source) : source_(std::move(source)) {}
  KeyTable(const KeyTable&) = delete;
  KeyTable& operator=(const KeyTable&) = delete;

  const KeySource& source() const { return source_; }
  /// Empty for a task that has no key. All such tasks count as one key.
  std::string_view name_of(const Schedulable& task) const;

  std::size_t size() const { return keys_.size(); }
  const KeyState* find(std::string_view name) const;
  /// Adds the key, as an idle one, if it is not there.
  KeyState& enter(std::string_view name, TimePoint now);

  /// Both return the task's key. `share` is that of the task's request class.
  KeyState& enqueue(Schedulable& task, int share, TimePoint now);
  KeyState& dequeue(Schedulable& task, TimePoint now);

  /// Each adds or takes away one task.
  void count_running(KeyState& key, int change, TimePoint now);
  void count_deferred(KeyState& key, int change, TimePoint now);
  static void count_thread(KeyState& key, int change, int share, TimePoint now);

  /// Call it when a key's task starts because its turn has come.
  void note_turn(KeyState& key, int share, TimePoint now);
  void note_end(KeyState& key, Duration thread_time);

  /// The queue whose key has the lowest virtual time, which is then up to date.
  static KeyQueue& first_of(Heap<KeyQueue>& queues, TimePoint now);

  /// The newest task that can give way of the key that holds most, if that key holds over `held`. Otherwise null.
  Schedulable* task_to_give_way(std::size_t held) const;

  std::size_t active_keys() const { return keys_.size() - idle_.size(); }
  /// Looks at every key.
  std::vector<KeyStatus> heaviest_keys(TimePoint now) const;

 private:
  void file(KeyState& key, TimePoint now);
  void forget_oldest_idle();

  const KeySource source_;
  /// A tree, since clients choose the names and could make them collide in a hash table.
  std::map<std::string, KeyState, std::less<>> keys_;
  IntrusiveList<KeyState, &KeyState::idle_hook> idle_;  ///< oldest first
  Heap<KeyState> can_give_way_;                         ///< the keys with revocable tasks; the top one holds most
  double start_time_ = 0;
  double last_task_seconds_ = 0;
};

}  // namespace reeve::scheduler
