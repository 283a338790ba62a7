// Serves HTTP/1.1, HTTP/2 and WebSocket, plain or in TLS, on one listening socket, TCP or Unix, spreading its
// connections over the event pool's loops.
//
// Thread-safe. The pool must be running for as long as the Server exists. wait_until_closed(), close() and the
// destructor wait for event threads, so they must not be called on one.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "server/http/exchange.hpp"
#include "server/http/limits.hpp"
#include "server/http/tls.hpp"
#include "server/support/clock.hpp"
#include "server/support/log.hpp"
#include "server/support/unique_fd.hpp"

namespace reeve::io {
class EventPool;
}

namespace reeve::http {

struct Counters {
  std::uint64_t open_connections = 0;
  std::uint64_t accepted_connections = 0;
  std::uint64_t refused_connections = 0;  ///< past max_connections
  std::uint64_t accept_failures = 0;      ///< as when descriptors run out
  std::uint64_t requests = 0;             ///< read whole, or answered before their bodies were
  std::uint64_t bad_requests = 0;         ///< malformed or too large
  std::uint64_t timeouts = 0;             ///< of a header, a body or a write; not of idle connections
  std::uint64_t open_websockets = 0;
  std::uint64_t http2_connections = 0;  ///< of the accepted ones
  std::uint64_t reset_streams = 0;      ///< HTTP/2 streams that their clients reset or broke

  Counters& operator+=(const Counters& other);
};

class Server {
 public:
  /// Starts accepting at once.
  Server(io::EventPool& events, UniqueFd listener, const Limits& limits, Logger log, Handler handler,
         const CertificateRef& certificate = nullptr);
  ~Server();
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;

  /// Holds for open connections too.
  void set_limits(const Limits& limits);

  /// For connections from now on; open ones keep theirs. A plain Server stays plain, and null changes nothing.
  void renew(const CertificateRef& certificate);

  Counters counters() const;

  /// Closes the listener and makes each connection's next reply its last. Requests that clients have already sent, or
  /// send within Limits::shutdown_grace, still reach the handler. Does not block.
  void begin_shutdown();

  /// After begin_shutdown(): waits until every reply is sent and every connection closed. False at the deadline.
  bool wait_until_closed(TimePoint deadline);

  /// Drops the listener and all connections, which also ends a wait_until_closed(). When it returns, the handler and
  /// watchers are no longer called. Unfinished exchanges stay valid and see their clients gone.
  void close();

 private:
  class Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace reeve::http
