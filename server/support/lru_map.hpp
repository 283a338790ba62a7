// A map that knows which of its entries was least recently used. The caller decides when to remove one. Not
// thread-safe.
#pragma once

#include <cstddef>
#include <list>
#include <unordered_map>
#include <utility>

namespace reeve {

template <typename Key, typename Value>
class LruMap {
 public:
  std::size_t size() const { return entries_.size(); }

  /// Makes the entry the most recently used. Null if there is none.
  Value* find(const Key& key) {
    const auto found = index_.find(key);
    if (found == index_.end()) return nullptr;
    entries_.splice(entries_.end(), entries_, found->second);
    return &found->second->second;
  }

  /// The key must be new.
  Value& add(const Key& key, Value value) {
    index_.emplace(key, entries_.emplace(entries_.end(), key, std::move(value)));
    return entries_.back().second;
  }

  /// Removes the least recently used entry, which must exist, and returns its value.
  Value take_oldest() {
    Value value = std::move(entries_.front().second);
    index_.erase(entries_.front().first);
    entries_.pop_front();
    return value;
  }

 private:
  using Entries = std::list<std::pair<Key, Value>>;

  Entries entries_;  ///< least recently used first
  std::unordered_map<Key, typename Entries::iterator> index_;
};

}  // namespace reeve
