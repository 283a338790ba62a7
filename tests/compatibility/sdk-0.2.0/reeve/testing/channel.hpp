// The socket between a test and the server that it has started. The test kit and the server both use this header.
//
// A frame is a length and a message, as wire::pack() writes a text. The test sends a Command with its fields. The
// server answers with a reeve_status and then the fields of the answer, or else a reason and a code. As in
// operations.h, a number or a field that has been released never changes. When the test closes the socket, the server
// shuts down.
#pragma once

#include <sys/socket.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <reeve/detail/wire.hpp>

namespace reeve::testing::channel {

/// The hidden verb of `reeve` that serves a test, and the file descriptor on which it finds the socket.
inline constexpr std::string_view verb = "serve-test";
inline constexpr int server_fd = 3;

inline constexpr std::size_t largest_frame = std::size_t{1} << 30U;

enum class Command : std::uint8_t {
  /// Comes first. applications, config, plan, database URL, data sources, queues, topics
  /// -> port, context root, domain, and the names of the headers for the user, the groups and the tenant
  start = 1,
  send = 2,              ///< destination, body, properties
  receive = 3,           ///< destination, timeout -> whether there is one; body, properties, id, delivery count
  wait_until_empty = 4,  ///< destination, timeout
  execute = 5,           ///< data source, and then the fields and the answer of REEVE_EXECUTE
  call = 6,              ///< bean, method, argument, timeout -> result
  read_log = 7,          ///< -> text
};

/// Returns false if the other side has closed the socket.
inline bool send_all(int socket, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t sent = ::send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return false;
    if (sent > 0) bytes.remove_prefix(static_cast<std::size_t>(sent));
  }
  return true;
}

inline std::optional<std::string> receive_exactly(int socket, std::size_t size) {
  std::string bytes(size, '\0');
  for (std::size_t have = 0; have < size;) {
    const ssize_t received = ::recv(socket, bytes.data() + have, size - have, 0);
    if (received == 0 || (received < 0 && errno != EINTR)) return std::nullopt;
    if (received > 0) have += static_cast<std::size_t>(received);
  }
  return bytes;
}

inline bool send_frame(int socket, std::string_view message) { return send_all(socket, wire::pack(message)); }

/// Empty if the other side has closed the socket.
inline std::optional<std::string> receive_frame(int socket) {
  const std::optional<std::string> length = receive_exactly(socket, sizeof(wire::Number));
  if (!length) return std::nullopt;
  const auto size = wire::Reader{*length}.next<std::size_t>();
  return size <= largest_frame ? receive_exactly(socket, size) : std::nullopt;
}

}  // namespace reeve::testing::channel
