// The supervisor: the small parent process of `reeve serve`. It holds the listening sockets, so that connections wait
// while a server that has died is replaced. It has one thread, and runs no application code.
#pragma once

#include "server/daemon/daemon.hpp"

namespace reeve::daemon {

/// Runs the daemon as a child and replaces it whenever it dies. After a shutdown it ends the process with the
/// daemon's exit code. `on_event`
/// is told of the first start and of the shutdown.
[[noreturn]] void supervise(const deployment::DomainFolder& folder, const deployment::ConfigurationRef& configuration,
                            Listeners listeners, domain::ServeOptions options, const DaemonListener& on_event);

}  // namespace reeve::daemon
