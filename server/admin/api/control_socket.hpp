// Serves the control API on the domain's Unix socket, to the server's own user and to root, and keeps the admin port.
#pragma once

#include "server/admin/api/call_runner.hpp"
#include "server/admin/port/admin_port.hpp"

namespace reeve::admin {

class ControlSocket {
 public:
  /// `admin_listener` is closed unless config.xml keeps the admin port open.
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
