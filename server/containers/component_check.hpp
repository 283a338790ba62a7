// Checks an application's descriptors against the classes that its libraries register. A deployment and `check` both
// call this, so they find the same faults.
#pragma once

#include <optional>
#include <vector>

#include "descriptors/diagnostics.hpp"
#include "descriptors/model/application.hpp"
#include "server/containers/registered_classes.hpp"

namespace reeve::containers {

/// What each module registers, in the order of the application's modules. An entry is absent if that is not known.
using ClassesByModule = std::vector<std::optional<std::vector<RegisteredClass>>>;

/// Returns the targets of the bean references that the application cannot satisfy itself. Another application must
/// have those beans.
std::vector<descriptors::Name> check_components(const descriptors::Application& application,
                                                const ClassesByModule& classes, descriptors::Diagnostics& diagnostics);

void report_missing_bean(const descriptors::Name& target, descriptors::Diagnostics& diagnostics);

}  // namespace reeve::containers
