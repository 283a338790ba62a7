#include "server/resources/cluster/connect_watchdog.hpp"

#include <netdb.h>
#include <sys/socket.h>

#include <charconv>
#include <cstring>
#include <filesystem>
#include <memory>
#include <utility>

#include <boost/url/parse.hpp>

namespace reeve::resources {
namespace {

/// The search is repeated, since the library may have gone on to another address of the same host.
constexpr std::chrono::milliseconds pause_between_searches{250};

bool is_connected_to(int socket, const addrinfo* addresses) {
  sockaddr_storage peer{};
  socklen_t size = sizeof peer;
  if (::getpeername(socket, reinterpret_cast<sockaddr*>(&peer), &size) != 0) return false;
  for (const addrinfo* each = addresses; each != nullptr; each = each->ai_next) {
    if (each->ai_addrlen == size && std::memcmp(each->ai_addr, &peer, size) == 0) return true;
  }
  return false;
}

void shut_down_sockets_to(const std::string& url) {
  const auto parts = boost::urls::parse_uri(url);
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (!parts ||
      ::getaddrinfo(parts->host_address().c_str(), std::to_string(parts->port_number()).c_str(), &hints, &found) != 0) {
    return;
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> addresses{found, ::freeaddrinfo};
  std::error_code tried_again_later;
  for (const auto& entry : std::filesystem::directory_iterator{"/proc/self/fd", tried_again_later}) {
    const std::string name = entry.path().filename();
    int socket = -1;
    std::from_chars(name.data(), name.data() + name.size(), socket);
    if (is_connected_to(socket, addresses.get())) ::shutdown(socket, SHUT_RDWR);
  }
}

}  // namespace

ConnectWatchdog::ConnectWatchdog(std::string url, Duration timeout)
    : url_(std::move(url)),
      deadline_(Clock::now() + timeout),
      thread_(ThreadFactory{{.group = "nats", .name_pattern = "nats-watchdog"}}.start([this] { watch(); })) {}

ConnectWatchdog::~ConnectWatchdog() {
  const Lock lock{mutex_};
  is_over_ = true;
  changed_.notify_all();
}

void ConnectWatchdog::watch() {
  for (TimePoint next = deadline_;; next = Clock::now() + pause_between_searches) {
    {
      const Lock lock{mutex_};
      while (!is_over_ && changed_.wait(mutex_, next)) continue;
      if (is_over_) return;
    }
    shut_down_sockets_to(url_);
  }
}

}  // namespace reeve::resources
