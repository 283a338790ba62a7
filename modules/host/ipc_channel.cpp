#include "modules/host/ipc_channel.hpp"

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

/// Stops endless recursion between the two processes before it overflows this side's stack.
constexpr int deepest_nesting = 100;
thread_local int nesting = 0;

iovec piece_of(const void* data, std::size_t size) { return {const_cast<void*>(data), size}; }

}  // namespace

void IpcChannel::send(const FrameHead& head, std::string_view component, std::string_view message) {
  component = component.substr(0, longest_component);
  const WireHead wire{head, component.size(), message.size()};
  std::array rest{std::string_view{reinterpret_cast<const char*>(&wire), sizeof wire}, component, message};
  while (!std::ranges::all_of(rest, &std::string_view::empty)) {
    std::array<iovec, std::tuple_size_v<decltype(rest)>> pieces{};
    for (std::size_t index = 0, room = std::tuple_size_v<Packet>; index < rest.size(); ++index) {
      pieces[index] = piece_of(rest[index].data(), std::min(room, rest[index].size()));
      rest[index].remove_prefix(pieces[index].iov_len);
      room -= pieces[index].iov_len;
    }
    const msghdr packet{.msg_iov = pieces.data(), .msg_iovlen = pieces.size()};
    while (::sendmsg(socket(), &packet, MSG_NOSIGNAL) < 0) {
      if (errno != EINTR) throw ChannelBroken{"it closed its channel", true};
    }
  }
}

/// The text grows only as bytes arrive, so announcing a huge size allocates nothing.
void IpcChannel::read_into(std::string& text, std::size_t size) {
  while (text.size() < size) {
    if (unread_.empty()) {
      const ssize_t count = ::recv(socket(), packet_->data(), packet_->size(), 0);
      if (count < 0 && errno == EINTR) continue;
      if (count <= 0) throw ChannelBroken{"it closed its channel", true};
      unread_ = {packet_->data(), static_cast<std::size_t>(count)};
    }
    const std::string_view piece = unread_.substr(0, size - text.size());
    text.append(piece);
    unread_.remove_prefix(piece.size());
  }
}

Frame IpcChannel::receive() {
  Frame frame;
  WireHead wire;
  read_into(frame.message, sizeof wire);
  std::memcpy(&wire, frame.message.data(), sizeof wire);
  frame.message.clear();
  if (wire.head.kind < FrameHead::call || wire.head.kind > FrameHead::reply ||
      wire.component_size > longest_component || wire.message_size > longest_message) {
    throw ChannelBroken{"it wrote nonsense to its channel", false};
  }
  frame.head = wire.head;
  read_into(frame.component, wire.component_size);
  read_into(frame.message, wire.message_size);
  return frame;
}

Frame IpcChannel::await_reply(const CallHandler& handler) {
  struct Level {
    Level() { ++nesting; }
    ~Level() { --nesting; }
  } const level;
  if (nesting > deepest_nesting) throw ChannelBroken{"its calls nest more than 100 deep", false};
  for (;;) {
    Frame frame = receive();
    if (frame.head.kind == FrameHead::reply) return frame;
    handler(frame);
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
