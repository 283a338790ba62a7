// The parts of an HTTP message, as views. Whoever hands one out says how long its text lives.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "server/http/resource.hpp"

namespace reeve::http {

struct Header {
  std::string_view name;
  std::string_view value;
};

using Headers = std::span<const Header>;

struct Request {
  std::string_view method;
  std::string_view target;  ///< as it was sent
  /// Decoded, and free of dot segments, repeated slashes and path parameters. It starts with a slash and keeps a final
  /// one. Routing and access checks must both use this, never `target`.
  std::string_view path;
  std::string_view query;     ///< not decoded; without the question mark
  Headers headers;            ///< in the order sent; Host holds the target's authority if the target had one
  std::string_view body;      ///< as much of it as has been read
  std::string_view protocol;  ///< for logs, such as "HTTP/1.1"
  bool wants_close = false;   ///< the client will send no further request; see ClientState::done_sending

  /// The first header of that name, in any case.
  std::optional<std::string_view> header(std::string_view name) const;
};

/// Why the server will not serve a request.
struct Rejection {
  int status = 0;
  std::string reason;               ///< for the client; it quotes nothing that the client sent
  std::optional<Resource> lacking;  ///< set if it is refused only because this is short
};

/// The other end of a connection.
struct Peer {
  std::string address;  ///< numeric; empty on a Unix socket
  std::uint16_t port = 0;
  std::optional<uid_t> uid;  ///< on a Unix socket, as the kernel reports it
  bool is_secure = false;    ///< the connection has TLS
};

/// The first Content-Length, if it is a number.
std::optional<std::uint64_t> declared_length(Headers headers);

/// Compares as header names are compared: ASCII, in any case.
bool same_name(std::string_view a, std::string_view b);

/// Whether `name` is a token (RFC 9110, 5.1).
bool is_valid_header_name(std::string_view name);

/// Whether `value` is free of line breaks and of every other control character but tab.
bool is_valid_header_value(std::string_view value);

/// Such as "Not Found"; empty for a status that has none.
std::string_view reason_phrase(int status);

}  // namespace reeve::http
