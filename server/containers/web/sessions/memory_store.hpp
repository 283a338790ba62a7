// Sessions in a cache of the server's, which outlives a version. A session is locked only during each operation, so a
// client's requests can run at the same time.
#pragma once

#include <memory>

#include "descriptors/model/application.hpp"
#include "server/containers/application_context.hpp"
#include "server/containers/web/sessions/session_store.hpp"

namespace reeve::containers {

std::unique_ptr<SessionStore> make_memory_store(const ApplicationContext& context, const descriptors::Module& module);

}  // namespace reeve::containers
