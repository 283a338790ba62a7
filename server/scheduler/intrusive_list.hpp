// An intrusive list, small enough to be included wherever there is a task. It owns nothing and is not thread-safe.
#pragma once

#include <cstddef>

namespace reeve::scheduler {

template <typename T>
struct ListHook {
  T* previous = nullptr;
  T* next = nullptr;
  bool linked = false;
};

template <typename T, ListHook<T> T::* hook>
class IntrusiveList {
 public:
  struct Iterator {
    T* item;
    T& operator*() const { return *item; }
    void operator++() { item = (item->*hook).next; }
    bool operator==(const Iterator&) const = default;
  };

  Iterator begin() const { return {first_}; }
  Iterator end() const { return {nullptr}; }
  bool empty() const { return first_ == nullptr; }
  std::size_t size() const { return size_; }
  T& front() const { return *first_; }
  T& back() const { return *last_; }

  void push_back(T& item) {
    item.*hook = {last_, nullptr, true};
    (last_ != nullptr ? (last_->*hook).next : first_) = &item;
    last_ = &item;
    ++size_;
  }

  void erase(T& item) {
    const ListHook<T> old = item.*hook;
    (old.previous != nullptr ? (old.previous->*hook).next : first_) = old.next;
    (old.next != nullptr ? (old.next->*hook).previous : last_) = old.previous;
    item.*hook = {};
    --size_;
  }

  /// Makes sure that the item is in the list if `wanted`, and otherwise that it is not.
  void include(T& item, bool wanted) {
    if (wanted == (item.*hook).linked) return;
    if (wanted) {
      push_back(item);
    } else {
      erase(item);
    }
  }

  void move_to_back(T& item) {
    erase(item);
    push_back(item);
  }

 private:
  T* first_ = nullptr;
  T* last_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace reeve::scheduler
