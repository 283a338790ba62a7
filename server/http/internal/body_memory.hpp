// One connection's part of the memory that all request bodies of a Server take. Not thread-safe, but the total is.
#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <utility>

namespace reeve::http {

class BodyMemory {
 public:
  /// The first bytes of each body are not counted, so a flood of uploads cannot shut out ordinary requests.
  static constexpr std::size_t uncounted = std::size_t{64} << 10;

  explicit BodyMemory(std::shared_ptr<std::atomic<std::size_t>> total) : total_(std::move(total)) {}
  ~BodyMemory() { release(); }
  BodyMemory(const BodyMemory&) = delete;
  BodyMemory& operator=(const BodyMemory&) = delete;

  /// False if that takes the total past `limit`. A body that is alone always fits.
  bool grow_to(std::size_t body_size, std::size_t limit) {
    if (body_size <= uncounted + held_) return true;
    const std::size_t more = body_size - uncounted - held_;
    held_ += more;
    const std::size_t total = *total_ += more;
    return total <= limit || total == held_;
  }

  void release() {
    if (held_ > 0) *total_ -= std::exchange(held_, 0);
  }

 private:
  const std::shared_ptr<std::atomic<std::size_t>> total_;
  std::size_t held_ = 0;
};

}  // namespace reeve::http
