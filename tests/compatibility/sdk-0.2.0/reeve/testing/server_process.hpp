// The `reeve` process that serves one reeve::testing::App. Thread-safe.
#pragma once

#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include <reeve/detail/boundary.hpp>
#include <reeve/errors.hpp>
#include <reeve/testing/channel.hpp>

namespace reeve::testing {

/// Environment variables, by name.
using Environment = std::map<std::string, std::string>;

namespace detail {

[[noreturn]] inline void throw_system_error(const std::string& attempt, int code = errno) {
  throw Error{attempt + ": " + std::generic_category().message(code)};
}

/// Owns a socket.
class Socket {
 public:
  explicit Socket(int fd) : fd_(fd) {
    if (fd < 0) throw_system_error("cannot open a socket");
  }
  Socket(const Socket&) = delete;
  Socket& operator=(const Socket&) = delete;
  ~Socket() { ::close(fd_); }

  int fd() const { return fd_; }

 private:
  int fd_;
};

/// $REEVE_PROGRAM, else the program that CMake has named, else the one that these headers came with, else PATH's.
inline std::string find_program() {
  if (const char* named = std::getenv("REEVE_PROGRAM"); named != nullptr && *named != '\0') return named;
#ifdef REEVE_PROGRAM
  return REEVE_PROGRAM;
#else
  // This file is in PREFIX/include/reeve/testing, or in SOURCE/modules/sdk/include/reeve/testing.
  for (const char* place : {"../../../bin/reeve", "../../../../../build/bin/reeve"}) {
    const std::filesystem::path program = std::filesystem::path{__FILE__}.parent_path() / place;
    if (::access(program.c_str(), X_OK) == 0) return program;
  }
  return "reeve";
#endif
}

class ServerProcess {
 public:
  /// The process gets the test's environment, with `variables` added.
  explicit ServerProcess(const Environment& variables) : ServerProcess{variables, open_socket_pair()} {}
  ServerProcess(const ServerProcess&) = delete;
  ServerProcess& operator=(const ServerProcess&) = delete;
  ~ServerProcess() { stop(); }

  /// Returns the fields of the answer. Throws the SDK's errors.
  template <typename... Fields>
  std::string ask(channel::Command command, const Fields&... fields) {
    const std::lock_guard lock{mutex_};
    if (process_ == 0) throw Error{"the server has been stopped"};
    // Even if the send fails, the server may have left a frame that says why it ended.
    channel::send_frame(socket_.fd(), wire::pack(command, fields...));
    const std::optional<std::string> answer = channel::receive_frame(socket_.fd());
    if (!answer) throw Error{"the server (" + program_ + ") has ended; the test's standard error may say why"};
    const auto status = wire::Reader{*answer}.next<std::uint32_t>();
    std::string rest = answer->substr(sizeof(wire::Number));
    if (status != REEVE_OK) reeve::detail::throw_failure(status, rest);
    return rest;
  }

  /// Shuts the server down, and waits until it has removed its files. Returns whether all of its work had ended.
  bool stop() {
    const std::lock_guard lock{mutex_};
    if (process_ == 0) return status_ == 0;
    ::shutdown(socket_.fd(), SHUT_WR);
    while (::waitpid(process_, &status_, 0) < 0 && errno == EINTR) continue;
    process_ = 0;
    return status_ == 0;
  }

 private:
  ServerProcess(const Environment& variables, std::array<int, 2> ends) : socket_(ends[0]) {
    const Socket servers_end{ends[1]};
    std::vector<std::string> words{program_, std::string{channel::verb}};
    std::vector<std::string> environment = environment_with(variables);

    posix_spawn_file_actions_t files;
    ::posix_spawn_file_actions_init(&files);
    ::posix_spawn_file_actions_adddup2(&files, servers_end.fd(), channel::server_fd);
    // In a session of its own, the server outlives a signal to the test's process group, and can clean up.
    posix_spawnattr_t attributes;
    ::posix_spawnattr_init(&attributes);
    ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    const int error = ::posix_spawnp(&process_, program_.c_str(), &files, &attributes, pointers_to(words).data(),
                                     pointers_to(environment).data());
    ::posix_spawnattr_destroy(&attributes);
    ::posix_spawn_file_actions_destroy(&files);
    if (error != 0) throw_system_error("cannot start '" + program_ + "' (REEVE_PROGRAM names another)", error);
  }

  static std::array<int, 2> open_socket_pair() {
    std::array<int, 2> ends{};
    if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
      throw_system_error("cannot open a socket");
    return ends;
  }

  static std::vector<std::string> environment_with(const Environment& variables) {
    std::vector<std::string> entries;
    for (char** entry = environ; *entry != nullptr; ++entry) {
      const std::string text = *entry;
      if (!variables.contains(text.substr(0, text.find('=')))) entries.push_back(text);
    }
    for (const auto& [name, value] : variables) entries.push_back(name + "=" + value);
    return entries;
  }

  static std::vector<char*> pointers_to(std::vector<std::string>& texts) {
    std::vector<char*> pointers(texts.size() + 1);
    for (std::size_t index = 0; index < texts.size(); ++index) pointers[index] = texts[index].data();
    return pointers;
  }

  const std::string program_ = find_program();
  const Socket socket_;

  std::mutex mutex_;
  pid_t process_ = 0;  ///< 0 once it has been waited for
  int status_ = 0;
};

}  // namespace detail
}  // namespace reeve::testing
