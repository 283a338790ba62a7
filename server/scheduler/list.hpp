// An intrusive list, small enough to be included wherever there is a task. It owns nothing and is not thread-safe.
#pragma once

#include <cstddef>

namespace reeve::scheduler {

template <typename T>
struct Link {
  T* previous = nullptr;
  T* next = nullptr;
  bool linked = false;
};

template <typename T, Link<T> T::* link>
class List {
 public:
  struct Iterator {
    T* item;
    T& operator*() const { return *item; }
    void operator++() { item = (item->*link).next; }
    bool operator==(const Iterator&) const = default;
  };

  Iterator begin() const { return {first_}; }
  Iterator end() const { return {nullptr}; }
  bool empty() const { return first_ == nullptr; }
  std::size_t size() const { return size_; }
  T& front() const { return *first_; }
  T& back() const { return *last_; }

  void push_back(T& item) {
    item.*link = {last_, nullptr, true};
    (last_ != nullptr ? (last_->*link).next : first_) = &item;
    last_ = &item;
    ++size_;
  }

  void erase(T& item) {
    const Link<T> old = item.*link;
    (old.previous != nullptr ? (old.previous->*link).next : first_) = old.next;
    (old.next != nullptr ? (old.next->*link).previous : last_) = old.previous;
    item.*link = {};
    --size_;
  }

  /// Adds or removes the item, unless it already is where it should be.
  void include(T& item, bool wanted) {
    if (wanted == (item.*link).linked) return;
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
