// The serving process, from open sockets to its exit.
#pragma once

#include <csignal>
#include <functional>

#include "server/domain/running_domain.hpp"

namespace reeve::daemon {

struct Listeners {
  UniqueFd http;
  UniqueFd control;
  UniqueFd https;   ///< empty unless config.xml asks for it
  UniqueFd admin;   ///< empty unless config.xml asks for it
  UniqueFd health;  ///< empty unless the command line asks for it
};

struct DaemonOptions : domain::ServeOptions {
  /// Every app-deployment is started from its source as it is now, and if one cannot start, neither does the server.
  /// The supervisor clears this once a server has served.
  bool needs_every_application = false;
  /// Deploys an app-deployment again when its source changes.
  bool watches_sources = false;
  /// The socket to the test that has started the server, or -1. The server ends when that is closed, and is not
  /// replaced if it crashes.
  int test_channel = -1;
  /// Is called last of all by the first process, which is the supervisor if there is one.
  std::function<void()> before_exit = [] {};
};

struct DaemonEvent {
  enum Kind : std::uint8_t {
    serving,   ///< the applications are back, and requests are answered
    failed,    ///< the server cannot start
    stopping,  ///< a shutdown has begun
  };

  Kind kind = serving;
  std::string failure;  ///< why it cannot start, or why it stops although nobody asked it to
  pid_t daemon = 0;
};

using DaemonListener = std::function<void(const DaemonEvent&)>;

/// Blocks the signals that an operator sends, for sigwait() or a signalfd, and returns them.
sigset_t block_operator_signals();

/// Serves until a shutdown, and ends the process. It must be the process's only thread.
[[noreturn]] void run_daemon(const deployment::DomainFolder& folder, const deployment::ConfigurationRef& configuration,
                             Listeners listeners, const DaemonOptions& options, const DaemonListener& on_event);

}  // namespace reeve::daemon
