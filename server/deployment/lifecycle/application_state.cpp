#include "server/deployment/lifecycle/application_state.hpp"

namespace reeve::deployment {

std::string_view to_string(ApplicationState state) {
  switch (state) {
    case ApplicationState::running: return "running";
    case ApplicationState::admin: return "admin";
    case ApplicationState::restarting: return "restarting";
    case ApplicationState::stopped: return "stopped";
    case ApplicationState::failed: return "failed";
    case ApplicationState::undeployed: return "undeployed";
    case ApplicationState::deploying: return "deploying";
    case ApplicationState::redeploying: return "redeploying";
    case ApplicationState::rolling_back: return "rolling back";
    case ApplicationState::undeploying: return "undeploying";
    case ApplicationState::starting: return "starting";
    case ApplicationState::stopping: return "stopping";
    case ApplicationState::reloading: return "reloading";
  }
  return {};
}

}  // namespace reeve::deployment
