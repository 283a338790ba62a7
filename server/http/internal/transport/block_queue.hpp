// Bytes that wait to be sent. They are kept in blocks, so that memory is freed as the client reads. Not thread-safe.
#pragma once

#include <cstddef>
#include <list>
#include <string>
#include <string_view>
#include <utility>

namespace reeve::http {

class BlockQueue {
 public:
  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }

  /// Copies `piece`, so a thread should fill a queue of its own before it takes the lock of a shared one.
  void append(std::string_view piece) {
    size_ += piece.size();
    for (; !piece.empty(); piece.remove_prefix(blocks_.back().size()))
      blocks_.emplace_back(piece.substr(0, block_size));
  }

  /// Takes all of `other`, from which nothing may have been consumed.
  void splice(BlockQueue& other) {
    // Many small writes share a block, or each would cost a list node and a system call of its own.
    if (!empty() && blocks_.back().size() + other.size_ <= block_size) {
      for (const std::string& block : other.blocks_) blocks_.back() += block;
      other.blocks_.clear();
    }
    blocks_.splice(blocks_.end(), other.blocks_);
    size_ += std::exchange(other.size_, 0);
  }

  /// The first bytes. Only if it is not empty.
  std::string_view front() const { return std::string_view{blocks_.front()}.substr(consumed_); }

  /// Drops `size` bytes of front().
  void consume(std::size_t size) {
    size_ -= size;
    consumed_ += size;
    if (consumed_ < blocks_.front().size()) return;
    blocks_.pop_front();
    consumed_ = 0;
  }

 private:
  static constexpr std::size_t block_size = std::size_t{64} << 10;

  std::list<std::string> blocks_;
  std::size_t consumed_ = 0;  ///< of the first block
  std::size_t size_ = 0;
};

}  // namespace reeve::http
