#include "server/http/internal/socket.hpp"

#include <sys/socket.h>

#include <cerrno>
#include <new>
#include <tuple>

namespace reeve::http {

Socket::Socket(boost::asio::io_context& context, UniqueFd fd, int family)
    : fd_(std::move(fd)),
      stream_(std::in_place, context.get_executor(), boost::asio::generic::stream_protocol{family, 0}, fd_.get()) {}

Socket::Input Socket::collect(std::size_t landed, std::string& into) noexcept {
  try {
    into.append(landing_.data(), landed);
    if (landed < landing_.size()) return Input::data;

    // There is probably more, and an upload would crawl through the landing buffer.
    std::array<char, 65536> more;
    const ssize_t size = ::recv(fd_.get(), more.data(), more.size(), 0);
    if (size > 0) into.append(more.data(), size);
    return size >= 0 || errno == EAGAIN ? Input::data : Input::broken;
  } catch (const std::bad_alloc&) {
    return Input::broken;
  }
}

std::optional<std::size_t> Socket::send(const Pieces& pieces) const {
  std::array<iovec, std::tuple_size_v<Pieces>> parts{};
  msghdr message{.msg_iov = parts.data()};
  for (const std::string_view piece : pieces) {
    if (!piece.empty()) parts[message.msg_iovlen++] = {const_cast<char*>(piece.data()), piece.size()};
  }
  if (message.msg_iovlen == 0) return 0;
  const ssize_t sent = message.msg_iovlen == 1 ? ::send(fd_.get(), parts[0].iov_base, parts[0].iov_len, MSG_NOSIGNAL)
                                               : ::sendmsg(fd_.get(), &message, MSG_NOSIGNAL);
  if (sent >= 0) return sent;
  if (errno == EAGAIN) return 0;
  return std::nullopt;
}

void Socket::end_output() const { ::shutdown(fd_.get(), SHUT_WR); }

void Socket::reset() const {
  // Connecting to AF_UNSPEC resets a TCP connection and keeps the descriptor. A Unix socket can only be shut down.
  const sockaddr nowhere{.sa_family = AF_UNSPEC};
  if (::connect(fd_.get(), &nowhere, sizeof nowhere) != 0) ::shutdown(fd_.get(), SHUT_RDWR);
}

void Socket::detach() noexcept {
  if (!stream_) return;
  boost::system::error_code ignored;
  stream_->release(ignored);
  stream_.reset();
}

}  // namespace reeve::http
