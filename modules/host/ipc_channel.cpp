#include "modules/host/ipc_channel.hpp"

#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <new>

#include <reeve/detail/wire.hpp>
#include <reeve/operations.h>

namespace reeve::host {
namespace {

struct WireHead {
  FrameHead head;
  std::uint32_t component_size = 0;
  std::uint32_t known_answers_size = 0;
  std::uint64_t message_size = 0;
};

constexpr std::uint32_t longest_short_part = 1U << 16U;  ///< for the component, and for the known answers
constexpr std::uint64_t longest_message = std::uint64_t{2} << 30U;

/// Stops endless recursion between the two processes before it overflows this side's stack.
constexpr int deepest_nesting = 100;
thread_local int nesting = 0;

iovec piece_of(const void* data, std::size_t size) { return {const_cast<void*>(data), size}; }

}  // namespace

void IpcChannel::send(const FrameHead& head, std::string_view component, std::string_view message,
                      std::string_view known_answers) {
  if (known_answers.size() > longest_short_part) known_answers = {};
  component = component.substr(0, longest_short_part);
  const WireHead wire{head, static_cast<std::uint32_t>(component.size()),
                      static_cast<std::uint32_t>(known_answers.size()), message.size()};
  std::array rest{std::string_view{reinterpret_cast<const char*>(&wire), sizeof wire}, component, known_answers,
                  message};
  if (mailbox_.deliver(rest)) return;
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

void IpcChannel::prepare_to_receive() {
  if (!packet_) packet_ = std::make_unique_for_overwrite<Packet>();
}

std::string_view IpcChannel::read_some(std::size_t most) {
  while (unread_.empty()) {
    const ssize_t count = ::recv(socket(), packet_->data(), packet_->size(), 0);
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) throw ChannelBroken{"it closed its channel", true};
    unread_ = {packet_->data(), static_cast<std::size_t>(count)};
  }
  const std::string_view piece = unread_.substr(0, most);
  unread_.remove_prefix(piece.size());
  return piece;
}

std::string IpcChannel::read_text(std::size_t size) {
  std::string text;
  while (text.size() < size) text.append(read_some(size - text.size()));
  return text;
}

/// The message grows only as bytes arrive, so announcing a huge size allocates nothing.
void IpcChannel::read_message(Frame& frame, std::size_t size) {
  if (reserve_ && size > large_message) {
    frame.memory = reserve_(size);
    frame.is_dropped = !frame.memory;
  }
  for (std::size_t left = size; left > 0;) {
    const std::string_view piece = read_some(left);
    left -= piece.size();
    try {
      if (!frame.is_dropped) frame.message.append(piece);
    } catch (const std::bad_alloc&) {
      frame.is_dropped = true;
      std::string{}.swap(frame.message);
    }
  }
}

Frame IpcChannel::receive() {
  prepare_to_receive();
  if (unread_.empty())
    unread_ = {packet_->data(), mailbox_.collect(std::span{*packet_}.first<Mailbox::longest_frame>())};
  WireHead wire;
  std::memcpy(&wire, read_text(sizeof wire).data(), sizeof wire);
  if (wire.head.kind < FrameHead::call || wire.head.kind > FrameHead::reply ||
      std::max(wire.component_size, wire.known_answers_size) > longest_short_part ||
      wire.message_size > longest_message) {
    throw ChannelBroken{"it wrote nonsense to its channel", false};
  }
  Frame frame{wire.head, read_text(wire.component_size)};
  frame.known_answers = read_text(wire.known_answers_size);
  read_message(frame, wire.message_size);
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
    const bool is_reply = frame.head.kind == FrameHead::reply;
    if (frame.is_dropped) {
      frame.head.code = is_reply ? REEVE_FAILED : REEVE_REJECTED;
      frame.message = wire::pack("there is no memory for a message between the server and the application's process");
    }
    if (is_reply) return frame;
    if (!frame.is_dropped) handler(frame);
    frame.head.kind = FrameHead::reply;
    send(frame.head, {}, frame.message);
  }
}

}  // namespace reeve::host
