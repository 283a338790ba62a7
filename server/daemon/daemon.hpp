// The serving process, from open sockets to its exit.
#pragma once

#include <csignal>
#include <functional>

#include "server/domain/running_domain.hpp"

namespace reeve::daemon {

struct Listeners {
  UniqueFd http;
  UniqueFd control;
  UniqueFd https;  ///< empty unless config.xml asks for it
  UniqueFd admin;  ///< empty unless config.xml asks for it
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
                             Listeners listeners, const domain::ServeOptions& options, const DaemonListener& on_event);

}  // namespace reeve::daemon
