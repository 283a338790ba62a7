// Finds an application's routes for `explain`, which has no server that could be asked. Blocks.
#pragma once

#include <filesystem>

#include "descriptors/diagnostics.hpp"
#include "descriptors/model/application.hpp"
#include "server/containers/application_context.hpp"

namespace reeve::deployment {

/// Runs the libraries in `folder` in trial processes, and adds their routes and the dispatch policies from their code
/// to the application's servlets. A library that cannot be asked gets a note; its faults are left for `check` to
/// report.
void add_registered_routes(descriptors::Application& application, const std::filesystem::path& folder,
                           const containers::Staging& staging, descriptors::Diagnostics& diagnostics);

}  // namespace reeve::deployment
