// A request's body, which either came with the request or is fetched from the server a piece at a time.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include <reeve/detail/boundary.hpp>

namespace reeve::inline v1::detail {

class Body {
 public:
  Body() = default;
  /// `size_on_server` is 0 if `included` is the whole body.
  Body(wire::Number exchange, std::string_view included, std::uint64_t size_on_server)
      : exchange_(exchange), included_(included), size_on_server_(size_on_server) {}

  std::uint64_t size() const { return is_included() ? included_.size() : size_on_server_; }
  bool is_included() const { return size_on_server_ == 0; }
  std::string_view included() const { return included_; }

  /// Fills `buffer` from `offset` on, or as much of it as the body lasts for. Returns how many bytes that were.
  std::size_t read_at(std::uint64_t offset, std::span<char> buffer) const {
    if (offset >= size()) return 0;
    if (is_included()) return included_.copy(buffer.data(), buffer.size(), offset);
    const std::size_t wanted = std::min<std::uint64_t>(buffer.size(), size() - offset);
    for (std::size_t done = 0; done < wanted;) {
      const Answer piece = call_server(REEVE_READ_BODY, exchange_, offset + done,
                                       std::min<std::size_t>(wanted - done, REEVE_LARGEST_BODY_PIECE));
      done += piece.first<wire::Text>().copy(buffer.data() + done, wanted - done);
    }
    return wanted;
  }

  /// At most `size` bytes from `offset` on.
  std::string slice(std::uint64_t offset, std::size_t size) const {
    std::string text(std::min<std::uint64_t>(size, this->size() - std::min(offset, this->size())), '\0');
    read_at(offset, text);
    return text;
  }

 private:
  wire::Number exchange_ = 0;
  std::string_view included_;
  std::uint64_t size_on_server_ = 0;
};

}  // namespace reeve::inline v1::detail
