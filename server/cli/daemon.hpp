// The serving process, from open sockets to its exit.
#pragma once

#include <functional>

#include "server/deployment/running_domain.hpp"

namespace reeve::cli {

struct Listeners {
  UniqueFd http;
  UniqueFd control;
  UniqueFd https;  ///< closed unless config.xml asks for it, as is the next
  UniqueFd admin;
};

/// Serves until a shutdown, and ends the process. It must be the process's only thread. `on_start` hears, once, that
/// the applications are back and requests are served, or why they never will be.
[[noreturn]] void run_daemon(const deployment::DomainFolder& folder, const deployment::ConfigurationRef& configuration,
                             Listeners listeners, const deployment::ServeOptions& options,
                             const std::function<void(const std::optional<std::string>& failure)>& on_start);

}  // namespace reeve::cli
