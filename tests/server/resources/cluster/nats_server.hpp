// A real nats-server with JetStream, on loopback, that ends with the test.
#pragma once

#include <netinet/in.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <random>
#include <stdexcept>
#include <string>

#include "server/support/unique_fd.hpp"
#include "tests/server/resources/fixtures.hpp"

namespace reeve::resources {

class NatsServer {
 public:
  NatsServer() {
    if (::access(NATS_SERVER, X_OK) != 0) throw std::runtime_error{"there is no nats-server: run scripts/setup test"};
    // Below the ports that the kernel hands out, so that a restart finds it free.
    std::random_device random;
    do port_ = static_cast<std::uint16_t>(10'000 + random() % 10'000);
    while (!can(::bind));
    start();
  }
  ~NatsServer() { end(SIGKILL); }
  NatsServer(const NatsServer&) = delete;
  NatsServer& operator=(const NatsServer&) = delete;

  std::string url() const { return "nats://127.0.0.1:" + std::to_string(port_); }

  void start() {
    const std::string port = std::to_string(port_);
    const std::string store = folder_ / "store";
    const std::string log = folder_ / "nats.log";
    pid_ = ::fork();
    if (pid_ == 0) {
      ::prctl(PR_SET_PDEATHSIG, SIGKILL);
      ::execl(NATS_SERVER, "nats-server", "-a", "127.0.0.1", "-p", port.c_str(), "-js", "-sd", store.c_str(), "-l",
              log.c_str(), nullptr);
      ::_exit(127);
    }
    if (pid_ < 0 || !eventually([this] { return can(::connect); }))
      throw std::runtime_error{"nats-server did not start"};
  }

  void stop() { end(SIGINT); }

 private:
  bool can(int (*call)(int, const sockaddr*, socklen_t)) const {
    const UniqueFd socket{::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
    const sockaddr_in address{AF_INET, htons(port_), {htonl(INADDR_LOOPBACK)}};
    return call(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
  }

  void end(int signal) {
    if (pid_ <= 0) return;
    ::kill(pid_, signal);
    ::waitpid(std::exchange(pid_, 0), nullptr, 0);
  }

  TempFolder folder_;
  std::uint16_t port_ = 0;
  pid_t pid_ = 0;
};

}  // namespace reeve::resources
