#include "server/http/internal/transport/socket.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <tuple>

namespace reeve::http {

const std::uint32_t Socket::events = EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLPRI;

void Socket::note(std::uint32_t ready) {
  if ((ready & ~EPOLLOUT) != 0) has_input_ = true;
  if ((ready & ~(EPOLLIN | EPOLLOUT)) != 0) short_read_means_drained_ = false;
  if ((ready & (EPOLLERR | EPOLLHUP)) != 0) is_severed_ = true;
}

Socket::Input Socket::receive(std::string& into) {
  std::array<char, 65536> landing;
  const ssize_t size = ::recv(fd_.get(), landing.data(), landing.size(), 0);
  has_input_ = size == std::ssize(landing) || (size > 0 && !short_read_means_drained_);
  if (size == 0) return Input::ended;
  if (size < 0) return errno == EAGAIN ? Input::data : Input::broken;
  into.append(landing.data(), size);
  return Input::data;
}

std::optional<std::size_t> Socket::send(const Pieces& pieces, More more) const {
  std::array<iovec, std::tuple_size_v<Pieces>> parts{};
  msghdr message{.msg_iov = parts.data()};
  for (const std::string_view piece : pieces) {
    if (!piece.empty()) parts[message.msg_iovlen++] = {const_cast<char*>(piece.data()), piece.size()};
  }
  if (message.msg_iovlen == 0) return 0;
  const int flags = MSG_NOSIGNAL | (more == More::follows ? MSG_MORE : 0);
  const ssize_t sent = message.msg_iovlen == 1 ? ::send(fd_.get(), parts[0].iov_base, parts[0].iov_len, flags)
                                               : ::sendmsg(fd_.get(), &message, flags);
  if (sent >= 0) return sent;
  if (errno == EAGAIN) return 0;
  return std::nullopt;
}

std::size_t Socket::send_from_file(const UniqueFd& file, std::uint64_t offset, std::size_t size) const {
  auto position = static_cast<off_t>(offset);
  return std::max<ssize_t>(::sendfile(fd_.get(), file.get(), &position, size), 0);
}

// Setting this option pushes even if it was set already.
void Socket::push() const {
  const int on = 1;
  ::setsockopt(fd_.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
}

void Socket::end_output() const { ::shutdown(fd_.get(), SHUT_WR); }

void Socket::reset() const {
  // Connecting to AF_UNSPEC resets a TCP connection and keeps the descriptor. A Unix socket can only be shut down.
  // A worker may be sending, which is safe. ThreadSanitizer would take libc's connect() for the descriptor's creation.
  const sockaddr nowhere{.sa_family = AF_UNSPEC};
  if (::syscall(SYS_connect, fd_.get(), &nowhere, sizeof nowhere) != 0) ::shutdown(fd_.get(), SHUT_RDWR);
}

}  // namespace reeve::http
