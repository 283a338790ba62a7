#include "server/http/listener.hpp"

#include <netdb.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <cerrno>
#include <memory>
#include <stdexcept>
#include <system_error>

#include <fmt/core.h>

#include "server/http/internal/transport/unix_address.hpp"
#include "server/support/errors.hpp"

namespace reeve::http {

UniqueFd listen_tcp(const std::string& address, std::uint16_t port) {
  const std::string host = address.empty() ? "127.0.0.1" : address;
  const std::string attempt = fmt::format("cannot listen on {}, port {}", host, port);

  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = ::getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &found); error != 0) {
    throw std::runtime_error{fmt::format("{}: {}", attempt, ::gai_strerror(error))};
  }
  const std::unique_ptr<addrinfo, decltype(&::freeaddrinfo)> owned{found, &::freeaddrinfo};

  // Of a name's addresses the first IPv4 one is taken, so that "localhost" answers at 127.0.0.1 on every machine.
  const addrinfo* chosen = found;
  while (chosen != nullptr && chosen->ai_family != AF_INET) chosen = chosen->ai_next;
  if (chosen == nullptr) chosen = owned.get();

  UniqueFd listener{::socket(chosen->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  const int on = 1;
  if (!listener || ::setsockopt(listener.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
      ::bind(listener.get(), chosen->ai_addr, chosen->ai_addrlen) != 0 || ::listen(listener.get(), SOMAXCONN) != 0) {
    const int error = errno;
    throw std::system_error{error, std::generic_category(),
                            error == EADDRINUSE ? attempt + ", which another program is using" : attempt};
  }
  return listener;
}

std::uint16_t bound_port(const UniqueFd& listener) {
  sockaddr_storage address{};
  socklen_t size = sizeof address;
  if (::getsockname(listener.get(), reinterpret_cast<sockaddr*>(&address), &size) != 0) {
    throw_errno("cannot read a listener's port");
  }
  return ntohs(address.ss_family == AF_INET6 ? reinterpret_cast<const sockaddr_in6&>(address).sin6_port
                                             : reinterpret_cast<const sockaddr_in&>(address).sin_port);
}

UniqueFd listen_unix(const std::filesystem::path& path) {
  const std::string attempt = "cannot listen on " + path.string();
  const UnixAddress address{path};
  if (std::filesystem::is_socket(address.short_path())) ::unlink(address.short_path());

  // Nobody can connect before listen(), and by then the mode is right.
  UniqueFd listener{::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  if (!listener || ::bind(listener.get(), address.get(), address.size()) != 0 ||
      ::chmod(address.short_path(), S_IRUSR | S_IWUSR) != 0 || ::listen(listener.get(), SOMAXCONN) != 0) {
    throw_errno(attempt);
  }
  return listener;
}

}  // namespace reeve::http
