// The bytes of a request's body. Not thread-safe.
//
// A large body has a memory mapping of its own. It grows without being copied and is unmapped a piece at a time, so an
// upload of any size never holds up an event thread.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace reeve::http {

class BodyBuffer {
 public:
  /// A body up to this size is an ordinary string.
  static constexpr std::size_t small_size = std::size_t{64} << 10;

  BodyBuffer() = default;
  BodyBuffer(BodyBuffer&& other) noexcept { swap(other); }
  BodyBuffer& operator=(BodyBuffer other) noexcept {
    swap(other);
    return *this;
  }
  ~BodyBuffer();

  /// Valid until the next call that is not const.
  std::string_view view() const { return mapping_ != nullptr ? std::string_view{mapping_ + start_, size_} : small_; }

  /// Throws std::bad_alloc.
  void append(std::string_view piece);

  /// Returns `text` with the body inserted at `position`, without copying the body: the text is written around it. Only
  /// for a body larger than `small_size`. The result is valid as view()'s is. Throws std::bad_alloc.
  std::string_view surround(std::string_view text, std::size_t position);

 private:
  /// The room before a mapped body, which is enough for surround() unless a head is huge. Pages that are never written
  /// take no memory.
  static constexpr std::size_t margin = std::size_t{1} << 20;

  void swap(BodyBuffer& other) noexcept;
  void reserve_mapping(std::size_t body_size);

  std::string small_;
  char* mapping_ = nullptr;
  std::size_t mapping_size_ = 0;
  std::size_t start_ = margin;  ///< of a mapped body, within the mapping
  std::size_t size_ = 0;        ///< of a mapped body
};

}  // namespace reeve::http
