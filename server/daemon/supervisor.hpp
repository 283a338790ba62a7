// The supervisor: the small parent process of `reeve serve`. It holds the listening sockets, so that connections wait
// while a server that has died is replaced. It has one thread, and runs no application code. As process 1
// of a container it also reaps the orphans that the kernel hands to it.
#pragma once

#include "server/daemon/daemon.hpp"

namespace reeve::daemon {

/// Runs the daemon as a child and replaces it whenever it dies. After a shutdown it ends the process with the
/// daemon's exit code. `on_event`
/// is told of the first start and of the shutdown.
[[noreturn]] void supervise(const deployment::DomainFolder& folder, const deployment::ConfigurationRef& configuration,
                            Listeners listeners, DaemonOptions options, const DaemonListener& on_event);

}  // namespace reeve::daemon
