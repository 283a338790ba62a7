#include "server/http/internal/acceptor.hpp"

#include <arpa/inet.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <system_error>

namespace reeve::http {
namespace {

constexpr int accepts_per_turn = 64;
constexpr Duration pause_after_failure = std::chrono::milliseconds(100);
constexpr Duration patience_for_room = std::chrono::milliseconds(250);
constexpr Duration between_looks_for_room = std::chrono::milliseconds(5);
constexpr std::uint64_t max_open_refusals = 256;

Peer numeric_peer(int family, const void* address, in_port_t port) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  ::inet_ntop(family, address, text.data(), text.size());
  return {.address = text.data(), .port = ntohs(port)};
}

Peer identify_peer(int fd, const sockaddr_storage& address) {
  if (address.ss_family == AF_INET) {
    const auto& v4 = reinterpret_cast<const sockaddr_in&>(address);
    return numeric_peer(AF_INET, &v4.sin_addr, v4.sin_port);
  }
  if (address.ss_family == AF_INET6) {
    const auto& v6 = reinterpret_cast<const sockaddr_in6&>(address);
    // An IPv4 client has one spelling, whichever listener it came through.
    if (IN6_IS_ADDR_V4MAPPED(&v6.sin6_addr)) return numeric_peer(AF_INET, &v6.sin6_addr.s6_addr[12], v6.sin6_port);
    return numeric_peer(AF_INET6, &v6.sin6_addr, v6.sin6_port);
  }
  ucred credentials{};
  socklen_t size = sizeof credentials;
  if (::getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &credentials, &size) != 0) return {};
  return {.uid = credentials.uid};
}

}  // namespace

Acceptor::Acceptor(io::EventLoop& loop, std::shared_ptr<const UniqueFd> listener, std::shared_ptr<ServerState> shared,
                   std::size_t max_connections, CertificateRef certificate, Shards shards)
    : loop_(loop),
      shared_(std::move(shared)),
      shards_(std::move(shards)),
      listener_(std::move(listener)),
      retry_(loop.poller(), [this] { on_ready(EPOLLIN); }),
      max_connections_(max_connections),
      certificate_(std::move(certificate)) {
  ::fcntl(listener_->get(), F_SETFL, O_NONBLOCK);
  // Connections inherit this. It fails, harmlessly, on a Unix socket.
  const int on = 1;
  ::setsockopt(listener_->get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  shared_->add_use();
}

void Acceptor::start() { loop_.poller().watch(listener_->get(), EPOLLIN | EPOLLEXCLUSIVE, *this); }

void Acceptor::finish() {
  is_finishing_ = true;
  if (listener_) accept_some(SOMAXCONN);
  close();
}

void Acceptor::close() {
  if (!listener_) return;
  loop_.poller().forget(listener_->get(), *this);
  listener_ = {};
  held_back_.reset();
  retry_.close();
  shared_->end_use();
}

void Acceptor::on_ready(std::uint32_t /*events*/) {
  if (!listener_) return;
  const io::EventLoop::Event event{loop_, "accepting connections"};
  if (const TimePoint again = accept_some(accepts_per_turn); again != never) retry_.set(again);
}

TimePoint Acceptor::accept_some(int most) {
  for (int attempt = 0; attempt < most; ++attempt) {
    if (held_back_ && !place_or_refuse(*held_back_)) {
      shards_.make_room();
      return Clock::now() + between_looks_for_room;
    }
    held_back_.reset();

    sockaddr_storage address{};
    socklen_t size = sizeof address;
    UniqueFd fd{
        ::accept4(listener_->get(), reinterpret_cast<sockaddr*>(&address), &size, SOCK_NONBLOCK | SOCK_CLOEXEC)};
    if (fd) {
      Peer peer = identify_peer(fd.get(), address);
      peer.is_secure = certificate_ != nullptr;
      held_back_ = {.fd = std::move(fd), .peer = std::move(peer), .certificate = certificate_};
    } else if (const int error = errno; error == EAGAIN) {
      return never;
    } else if (error != ECONNABORTED) {
      ++shared_->accept_failures;
      if (shared_->accept_warnings.allows(Clock::now())) {
        shared_->log.warn("cannot accept connections for now: {}", std::generic_category().message(error));
      }
      return Clock::now() + pause_after_failure;  // the clients keep their places in the backlog
    }
  }
  return Clock::now();
}

bool Acceptor::place_or_refuse(AcceptedSocket& accepted) {
  std::uint64_t open = shared_->open_connections;
  while (open < max_connections_ && !shared_->open_connections.compare_exchange_weak(open, open + 1)) {
  }
  accepted.is_refused = open >= max_connections_;
  if (accepted.is_refused) {
    const TimePoint now = Clock::now();
    // Once clients are being refused, the rest of their burst is not kept waiting. A later burst is.
    if (refuses_from_ == never || now > refuses_from_ + patience_for_room) refuses_from_ = now + patience_for_room;
    if (now < refuses_from_ && !is_finishing_) return false;
    ++shared_->refused_connections;
    if (shared_->connection_warnings.allows(Clock::now())) {
      shared_->log.warn("refusing connections: the limit of {} is reached", max_connections_);
    }
    // Saying why holds a file descriptor for a moment, so in a flood the rest are just closed. So is a client
    // of TLS, which could be told only after a handshake.
    if (certificate_ || shared_->open_refusals >= max_open_refusals) return true;
    ++shared_->open_refusals;
  } else {
    refuses_from_ = never;
    ++shared_->accepted_connections;
  }
  shared_->add_use();
  shards_.place(std::move(accepted));
  return true;
}

}  // namespace reeve::http
