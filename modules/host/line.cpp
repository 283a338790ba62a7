#include "modules/host/line.hpp"

#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cstring>

namespace reeve::host {
namespace {

struct WireHead {
  FrameHead head;
  std::uint64_t component_size = 0;
  std::uint64_t message_size = 0;
};

constexpr std::uint64_t longest_component = std::uint64_t{1} << 16U;
constexpr std::uint64_t longest_message = std::uint64_t{2} << 30U;

/// Keeps calls that call each other for ever from overflowing this side's stack.
constexpr int deepest_nesting = 100;
thread_local int nesting = 0;

iovec piece_of(const void* data, std::size_t size) { return {const_cast<void*>(data), size}; }

}  // namespace

void Line::send(const FrameHead& head, std::string_view component, std::string_view message) {
  component = component.substr(0, longest_component);
  const WireHead wire{head, component.size(), message.size()};
  std::array pieces{piece_of(&wire, sizeof wire), piece_of(component.data(), component.size()),
                    piece_of(message.data(), message.size())};
  const msghdr whole{.msg_iov = pieces.data(), .msg_iovlen = pieces.size()};
  while (std::ranges::any_of(pieces, &iovec::iov_len)) {
    const ssize_t sent = ::sendmsg(socket(), &whole, MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) throw LineBroken{"it closed its channel", true};
    auto left = static_cast<std::size_t>(std::max<ssize_t>(sent, 0));
    for (iovec& piece : pieces) {
      const std::size_t gone = std::min(left, piece.iov_len);
      piece = {static_cast<char*>(piece.iov_base) + gone, piece.iov_len - gone};
      left -= gone;
    }
  }
}

/// The text grows only as bytes arrive, so a size that is a lie costs nothing.
void Line::read_into(std::string& text, std::size_t size) {
  constexpr std::size_t large_buffer = std::size_t{64} << 10U;
  while (text.size() < size) {
    if (unread_.empty()) {
      if (size > large_buffer) buffer_.resize(large_buffer);
      const ssize_t count = ::recv(socket(), buffer_.data(), buffer_.size(), 0);
      if (count < 0 && errno == EINTR) continue;
      if (count <= 0) throw LineBroken{"it closed its channel", true};
      unread_ = {buffer_.data(), static_cast<std::size_t>(count)};
    }
    const std::string_view piece = unread_.substr(0, size - text.size());
    text.append(piece);
    unread_.remove_prefix(piece.size());
  }
}

Frame Line::receive() {
  Frame frame;
  WireHead wire;
  read_into(frame.message, sizeof wire);
  std::memcpy(&wire, frame.message.data(), sizeof wire);
  frame.message.clear();
  if (wire.head.kind < FrameHead::call || wire.head.kind > FrameHead::reply ||
      wire.component_size > longest_component || wire.message_size > longest_message) {
    throw LineBroken{"it wrote nonsense to its channel", false};
  }
  frame.head = wire.head;
  read_into(frame.component, wire.component_size);
  read_into(frame.message, wire.message_size);
  return frame;
}

Frame Line::await_reply(const Server& server) {
  struct Level {
    Level() { ++nesting; }
    ~Level() { --nesting; }
  } const level;
  if (nesting > deepest_nesting) throw LineBroken{"its calls nest more than 100 deep", false};
  for (;;) {
    Frame frame = receive();
    if (frame.head.kind == FrameHead::reply) return frame;
    server(frame);
    frame.head.kind = FrameHead::reply;
    send(frame.head, {}, frame.message);
  }
}

bool send_control(int socket, Control what, int attached) {
  iovec byte = piece_of(&what, 1);
  msghdr message{.msg_iov = &byte, .msg_iovlen = 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof attached)> space{};
  if (attached >= 0) {
    message.msg_control = space.data();
    message.msg_controllen = space.size();
    const cmsghdr rights{.cmsg_len = CMSG_LEN(sizeof attached), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    std::memcpy(space.data(), &rights, sizeof rights);
    std::memcpy(space.data() + CMSG_LEN(0), &attached, sizeof attached);
  }
  for (;;) {
    if (::sendmsg(socket, &message, MSG_NOSIGNAL) == 1) return true;
    if (errno != EINTR) return false;
  }
}

}  // namespace reeve::host
