#include "modules/host/control.hpp"

#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <stdexcept>

#include <reeve/detail/wire.hpp>

#include "modules/host/crash.hpp"

namespace reeve::host {
namespace {

struct AttachmentSpace {
  alignas(cmsghdr) std::array<char, CMSG_LEN(sizeof(int))> bytes{};  ///< has room for exactly one descriptor
};

bool send_with_flags(int socket, Control kind, std::string_view fields, int attached, int flags) {
  std::array pieces{iovec{&kind, 1}, iovec{const_cast<char*>(fields.data()), fields.size()}};
  msghdr message{.msg_iov = pieces.data(), .msg_iovlen = pieces.size()};
  AttachmentSpace space;
  if (attached >= 0) {
    message.msg_control = space.bytes.data();
    message.msg_controllen = space.bytes.size();
    const cmsghdr rights{.cmsg_len = space.bytes.size(), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    std::memcpy(space.bytes.data(), &rights, sizeof rights);
    std::memcpy(space.bytes.data() + CMSG_LEN(0), &attached, sizeof attached);
  }
  while (::sendmsg(socket, &message, flags | MSG_NOSIGNAL) < 0) {
    if (errno != EINTR) return false;
  }
  return true;
}

}  // namespace

bool send_control(int socket, Control kind, std::string_view fields, int attached) {
  return send_with_flags(socket, kind, fields, attached, 0);
}

bool try_send_control(int socket, Control kind, std::string_view fields, int attached) {
  return send_with_flags(socket, kind, fields, attached, MSG_DONTWAIT);
}

std::optional<ControlMessage> receive_control(int socket) {
  std::array<char, crash_record_size> buffer;
  iovec piece{buffer.data(), buffer.size()};
  AttachmentSpace space;
  msghdr header{
      .msg_iov = &piece, .msg_iovlen = 1, .msg_control = space.bytes.data(), .msg_controllen = space.bytes.size()};
  const ssize_t size = ::recvmsg(socket, &header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
  // ECONNRESET only says that the other side left something unread. What it sent can still be received.
  if (size < 0 && (errno == EINTR || errno == EAGAIN || errno == ECONNRESET)) return ControlMessage{};
  if (size <= 0) return std::nullopt;
  int attached = -1;
  if (header.msg_controllen > 0) std::memcpy(&attached, space.bytes.data() + CMSG_LEN(0), sizeof attached);
  return ControlMessage{{buffer.data(), static_cast<std::size_t>(size)}, UniqueFd{attached}};
}

std::optional<StackFrames> read_stack(const ControlMessage& message) try {
  if (message.kind() != Control::stack) return std::nullopt;
  return wire::Reader{message.fields()}.next<StackFrames>();
} catch (const std::runtime_error&) {
  return std::nullopt;
}

}  // namespace reeve::host
