// The listeners that lead to the applications, plain and TLS, as one. Thread-safe, as http::Server is.
#pragma once

#include <deque>
#include <string_view>

#include "server/containers/web/web_router.hpp"
#include "server/deployment/configuration/configuration.hpp"
#include "server/http/server.hpp"

namespace reeve::domain {

/// At the server's address, with its accept-backlog. Throws as http::listen_tcp does.
UniqueFd open_web_listener(const descriptors::Server& server, std::uint16_t port);

/// Each returns an empty UniqueFd unless config.xml asks for that listener. They throw as http::listen_tcp does.
UniqueFd open_tls_listener(const descriptors::Server& server);
UniqueFd open_admin_listener(const descriptors::Server& server);

/// "http" or "https", for the server's listen_port.
std::string_view scheme_of(const descriptors::Server& server);

/// Returns `applied` with the addresses, ports and TLS choices of `first`. The supervisor opened its sockets for
/// `first`, and every later server inherits those.
deployment::ConfigurationRef with_listeners_of(const deployment::Configuration& first,
                                               deployment::Configuration applied);

class WebListeners {
 public:
  /// Starts accepting at once. `tls_listener` may be closed.
  WebListeners(io::EventPool& events, containers::WebRouter& router, const Logger& log,
               const deployment::Configuration& configuration, UniqueFd listener, UniqueFd tls_listener);

  /// Applies the limits and the certificate of a new configuration.
  void follow(const deployment::Configuration& configuration);

  http::Counters counters() const;
  void begin_shutdown();
  bool wait_until_closed(TimePoint deadline);
  void close();

 private:
  std::deque<http::Server> servers_;
};

}  // namespace reeve::domain
