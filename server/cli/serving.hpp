// Starting a server, for `serve`, `run` and the test kit. Failures are exceptions whose text is for the operator.
#pragma once

#include <cstdint>
#include <optional>

#include "server/cli/command.hpp"
#include "server/daemon/daemon.hpp"

namespace reeve::cli {

/// The domain's lock. Throws if a server has it.
UniqueFd take_domain(const deployment::DomainFolder& folder);

/// The ports that a command line names.
struct Ports {
  std::optional<std::uint16_t> web;  ///< in place of config.xml's
  std::optional<std::uint16_t> health;
};

/// All that a server needs, taken before the first process is forked.
struct PreparedServer {
  deployment::ConfigurationRef configuration;
  UniqueFd lock;
  daemon::Listeners listeners;
};

PreparedServer prepare_server(const deployment::DomainFolder& folder, const std::optional<std::string>& server,
                              const Ports& ports, descriptors::Diagnostics& diagnostics);

/// Serves the domain, and ends the process when the server has shut down. It heeds the command's --server, --json,
/// --no-supervisor and --detach, and returns only with the last of these.
json::object serve_domain(const Command& command, const deployment::DomainFolder& folder, const Ports& ports,
                          daemon::DaemonOptions options, descriptors::Diagnostics& diagnostics);

}  // namespace reeve::cli
