// The states in which the operator can find an application.
#pragma once

#include <cstdint>
#include <string_view>

namespace reeve::deployment {

enum class ApplicationState : std::uint8_t {
  running,
  admin,       ///< loaded, but its stuck threads have made it refuse requests
  restarting,  ///< its own process has ended, and a new one is being started
  stopped,
  failed,      ///< it should run, but its start failed
  undeployed,  ///< at most a draining version is left of it

  // The holder of the application's DeploymentLock is at work on it.
  deploying,
  redeploying,
  rolling_back,
  undeploying,
  starting,
  stopping,
  reloading,
};

/// The word that the command line and the JSON replies use. These words are released and must not change.
std::string_view to_string(ApplicationState state);

}  // namespace reeve::deployment
