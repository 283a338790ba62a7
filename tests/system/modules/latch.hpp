// A module's side of the tests' latch. Each call is one connection to the socket that $REEVE_TEST_LATCH names.
#pragma once

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <condition_variable>
#include <cstdlib>
#include <mutex>
#include <stop_token>
#include <string>
#include <string_view>

#include <reeve/reeve.hpp>

/// Sends `text`, and returns all that comes back.
inline std::string converse(const sockaddr* address, socklen_t size, std::string_view text) {
  const int socket = ::socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
  std::string answer;
  if (::connect(socket, address, size) == 0 && ::send(socket, text.data(), text.size(), MSG_NOSIGNAL) >= 0) {
    std::array<char, 4096> buffer{};
    for (ssize_t count = 1; count > 0 || (count < 0 && errno == EINTR);) {
      count = ::read(socket, buffer.data(), buffer.size());
      if (count > 0) answer.append(buffer.data(), count);
    }
  }
  ::close(socket);
  return answer;
}

inline std::string call_the_test(std::string_view verb, std::string_view label) {
  sockaddr_un address{.sun_family = AF_UNIX};
  const char* path = std::getenv("REEVE_TEST_LATCH");
  std::string_view{path != nullptr ? path : ""}.copy(address.sun_path, sizeof address.sun_path - 1);
  return converse(reinterpret_cast<const sockaddr*>(&address), sizeof address,
                  std::string{verb} + "\t" + std::string{label} + "\t" + reeve::current_work_manager() + "\n");
}

/// Returns once the test has noted it.
inline void tell(std::string_view label) { call_the_test("tell", label); }

/// Blocks until the test lets go, and then does what it says.
inline void hold_at_latch(std::string_view label) {
  const std::string order = call_the_test("hold", label);
  if (order == "throw") throw std::runtime_error{"told to throw"};
  if (order == "abort") std::abort();
}

inline void wait_for_release(const std::stop_token& token) {
  std::mutex mutex;
  std::unique_lock lock{mutex};
  std::condition_variable_any{}.wait(lock, token, [] { return false; });
}

inline std::string setting(std::string_view name) { return std::string{reeve::context_parameter(name).value_or("")}; }
