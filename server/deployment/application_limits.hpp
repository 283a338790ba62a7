// `reeve config set` for a work manager, request class or constraint that an application's own descriptors define. The
// change is written into the plan of the current version. Everything blocks, and throws exceptions for the operator.
#pragma once

#include <optional>
#include <string>

#include "server/deployment/configuration/changes.hpp"
#include "server/deployment/configuration/config_file.hpp"
#include "server/deployment/lifecycle/life_cycle.hpp"

namespace reeve::deployment {

/// Applies the edit at once, without a new version. Returns nothing, and does nothing, if it is an edit of config.xml.
std::optional<Changes> edit_application(LifeCycle& life_cycle, const ConfigEdit& edit, bool dry_run,
                                        descriptors::Diagnostics& diagnostics);

/// The same, for the holder of the lock of a domain whose server is down.
std::optional<Changes> edit_application_offline(const DomainFolder& folder, const ConfigEdit& edit, bool dry_run,
                                                descriptors::Diagnostics& diagnostics);

}  // namespace reeve::deployment
