// Sessions in a data source, which any number of servers can share.
//
// A request reads its session at most once, when a handler first asks for it, and changes its own copy. save() replaces
// the stored row if that is still the one that was read. If another request has changed the row meanwhile, save() locks
// it and applies only the names that this request has changed. No server keeps a session between requests, so none
// can serve an old one.
#pragma once

#include <memory>

#include "descriptors/model/application.hpp"
#include "server/containers/application_context.hpp"
#include "server/containers/web/sessions/session_store.hpp"

namespace reeve::containers {

/// `module` has a shared store. This does not use the database yet.
std::unique_ptr<SessionStore> make_shared_store(ApplicationContext& context, const descriptors::Module& module);

}  // namespace reeve::containers
