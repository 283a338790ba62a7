// A min-heap whose items know their position, so that any of them can be moved or removed. Not thread-safe.
#pragma once

#include <algorithm>
#include <cstddef>
#include <limits>
#include <vector>

namespace reeve::scheduler {

inline constexpr std::size_t not_in_heap = std::numeric_limits<std::size_t>::max();

/// `T` has a member `position`, which starts as `not_in_heap`.
template <typename T>
class Heap {
 public:
  bool empty() const { return entries_.empty(); }
  std::size_t size() const { return entries_.size(); }
  T& top() const { return *entries_.front().item; }
  double top_key() const { return entries_.front().key; }

  /// Adds the item, or moves it if it is there.
  void put(T& item, double key) {
    if (item.position == not_in_heap) {
      item.position = entries_.size();
      entries_.emplace_back();
    }
    sift_down(sift_up(item.position, key), {key, &item});
  }

  void erase(T& item) {
    const std::size_t hole = item.position;
    const Entry last = entries_.back();
    entries_.pop_back();
    item.position = not_in_heap;
    if (hole < entries_.size()) sift_down(sift_up(hole, last.key), last);
  }

  template <typename KeyOf>
  void rekey_all(KeyOf key_of) {
    for (Entry& entry : entries_) entry.key = key_of(*entry.item);
    for (std::size_t at = entries_.size(); at-- > 0;) sift_down(at, entries_[at]);
  }

 private:
  /// Keys are kept beside each other, four children to a parent, so that a level costs one cache line.
  static constexpr std::size_t arity = 4;

  struct Entry {
    double key = 0;
    T* item = nullptr;
  };

  void place(std::size_t at, Entry entry) {
    entries_[at] = entry;
    entry.item->position = at;
  }

  std::size_t sift_up(std::size_t hole, double key) {
    while (hole > 0 && key < entries_[(hole - 1) / arity].key) {
      place(hole, entries_[(hole - 1) / arity]);
      hole = (hole - 1) / arity;
    }
    return hole;
  }

  void sift_down(std::size_t hole, Entry entry) {
    for (std::size_t first = hole * arity + 1; first < entries_.size(); first = hole * arity + 1) {
      std::size_t least = first;
      const std::size_t end = std::min(first + arity, entries_.size());
      for (std::size_t at = first + 1; at < end; ++at) least = entries_[at].key < entries_[least].key ? at : least;
      if (entries_[least].key >= entry.key) break;
      place(hole, entries_[least]);
      hole = least;
    }
    place(hole, entry);
  }

  std::vector<Entry> entries_;
};

}  // namespace reeve::scheduler
