#include "server/http/body_buffer.hpp"

#include <sys/mman.h>

#include <bit>
#include <cstring>
#include <new>
#include <utility>

#include "server/io/event_pool.hpp"

namespace reeve::http {
namespace {

/// Unmapping this much takes well under a millisecond.
constexpr std::size_t unmapped_in_one_pass = std::size_t{4} << 20;

void unmap(char* mapping, std::size_t size) noexcept {
  if (io::EventLoop* loop = io::EventLoop::current(); loop != nullptr && size > unmapped_in_one_pass) {
    try {
      loop->post([mapping, size] { unmap(mapping + unmapped_in_one_pass, size - unmapped_in_one_pass); });
      size = unmapped_in_one_pass;
    } catch (const std::bad_alloc&) {
      // With no memory to put the rest off, all of it is unmapped now.
    }
  }
  ::munmap(mapping, size);
}

}  // namespace

BodyBuffer::~BodyBuffer() {
  if (mapping_ != nullptr) unmap(mapping_, mapping_size_);
}

void BodyBuffer::swap(BodyBuffer& other) noexcept {
  small_.swap(other.small_);
  std::swap(mapping_, other.mapping_);
  std::swap(mapping_size_, other.mapping_size_);
  std::swap(start_, other.start_);
  std::swap(size_, other.size_);
}

void BodyBuffer::append(std::string_view piece) {
  if (mapping_ == nullptr && small_.size() + piece.size() <= small_size) {
    small_ += piece;
    return;
  }
  reserve_mapping(view().size() + piece.size());
  if (!small_.empty()) {
    size_ = small_.copy(mapping_ + start_, small_.size());
    std::string{}.swap(small_);
  }
  size_ += piece.copy(mapping_ + start_ + size_, piece.size());
}

void BodyBuffer::reserve_mapping(std::size_t body_size) {
  if (start_ + body_size <= mapping_size_) return;
  const std::size_t size = std::bit_ceil(start_ + body_size);
  void* const mapping = mapping_ != nullptr
                            ? ::mremap(mapping_, mapping_size_, size, MREMAP_MAYMOVE)
                            : ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) throw std::bad_alloc{};
  // One huge page would make a body of 100 KiB take 2 MiB.
  if (mapping_ == nullptr) ::madvise(mapping, size, MADV_NOHUGEPAGE);
  mapping_ = static_cast<char*>(mapping);
  mapping_size_ = size;
}

std::string_view BodyBuffer::surround(std::string_view text, std::size_t position) {
  const std::string_view before = text.substr(0, position);
  const std::string_view behind = text.substr(position);
  reserve_mapping(size_ + text.size());
  if (before.size() > start_) {
    std::memmove(mapping_ + before.size(), mapping_ + start_, size_);
    start_ = before.size();
  }
  char* const first = mapping_ + start_ - before.size();
  before.copy(first, before.size());
  behind.copy(mapping_ + start_ + size_, behind.size());
  return {first, size_ + text.size()};
}

}  // namespace reeve::http
