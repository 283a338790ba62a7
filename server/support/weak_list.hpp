#pragma once

#include <memory>
#include <vector>

namespace reeve {

/// Finds objects that others own, for as long as they live. Not thread-safe.
template <typename T>
class WeakList {
 public:
  void add(const std::shared_ptr<T>& item) {
    // Sweeping only when the list has doubled keeps adding constant on average.
    if (items_.size() >= 2 * size_after_sweep_) {
      std::erase_if(items_, [](const std::weak_ptr<T>& each) { return each.expired(); });
      size_after_sweep_ = items_.size();
    }
    items_.push_back(item);
  }

  std::vector<std::shared_ptr<T>> living() const {
    std::vector<std::shared_ptr<T>> found;
    for (const auto& each : items_) {
      if (auto item = each.lock()) found.push_back(std::move(item));
    }
    return found;
  }

 private:
  std::vector<std::weak_ptr<T>> items_;
  std::size_t size_after_sweep_ = 0;
};

}  // namespace reeve
