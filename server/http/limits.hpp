#pragma once

#include <chrono>
#include <cstddef>

#include "server/support/clock.hpp"

namespace reeve::http {

/// What one Server allows its clients. Duration::max() and SIZE_MAX stand for no limit.
struct Limits {
  Duration idle_timeout = std::chrono::seconds(30);    ///< until a request's first byte
  Duration header_timeout = std::chrono::seconds(30);  ///< from that byte to the end of the header: 408
  Duration body_timeout = std::chrono::seconds(30);    ///< that a body may fall behind 500 bytes a second: 408
  Duration write_timeout = std::chrono::seconds(30);   ///< that a client may fall behind 500 bytes a second
  Duration shutdown_grace = std::chrono::seconds(1);   ///< replaces idle_timeout once shutdown has begun

  std::size_t max_header_size = std::size_t{32} << 10;  ///< request line included: 431, or 414
  std::size_t max_body_size = std::size_t{16} << 20;    ///< 413, unless Exchange::limit_body() sets another
  std::size_t max_connections = 10'000;                 ///< past it an idle connection is closed; if none is idle, 503

  bool allows_http2 = false;      ///< for new connections
  std::size_t max_streams = 128;  ///< that one new HTTP/2 connection may have open
};

}  // namespace reeve::http
