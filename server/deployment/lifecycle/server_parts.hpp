// What the life cycle of applications is given of the server. server/domain builds these parts, and they outlive every
// application.
#pragma once

#include <functional>
#include <memory>

#include "server/containers/application_context.hpp"
#include "server/deployment/configuration/configuration.hpp"
#include "server/deployment/dispatch/shared_limits.hpp"
#include "server/threads/stuck/stuck_watch.hpp"

namespace reeve::containers {
class WebModule;
}

namespace reeve::deployment {

/// What a Version needs in order to run.
struct VersionServices {
  const containers::Services& containers;
  SharedLimits& limits;
  threads::StuckWatch& stuck_watch;
  Logger log;
};

/// The tables in which requests and bean calls find an application.
struct NameTables {
  containers::NameTable<containers::WebModule>& routes;
  containers::NameTable<containers::SessionBean>& beans;
};

struct ServerParts {
  VersionServices for_versions;
  NameTables names;
  /// Copies new versions into the store, if the operator has named a housekeeping-dispatch-policy. Otherwise it is
  /// null and the command's own thread copies, so that deploying needs no thread that an application could hold.
  std::shared_ptr<threads::Executor> copier;
  /// Applies a configuration to the rest of the server. It may throw.
  std::function<void(const Configuration&)> configure;
};

}  // namespace reeve::deployment
