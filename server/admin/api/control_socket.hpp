// Serves the control API on the domain's Unix socket, to the server's own user and to root.
// It also owns the admin port, which serves the same routes over TCP.
#pragma once

#include "server/admin/api/call_runner.hpp"
#include "server/admin/port/admin_port.hpp"

namespace reeve::admin {

class ControlSocket {
 public:
  /// `admin_listener` is an open socket only if config.xml asks for an admin port.
  ControlSocket(domain::RunningDomain& domain, UniqueFd listener, UniqueFd admin_listener);

  /// Takes no more calls, and waits for the replies that are under way.
  void close(TimePoint deadline);

 private:
  void receive(http::Exchange& exchange);

  CallRunner runner_;
  AdminPort port_;
  http::Server server_;
};

}  // namespace reeve::admin
