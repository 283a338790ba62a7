// Finds out who sent a request, before its body is read and before it waits for its handler's work manager. The first
// of these that names a caller decides: a trusted proxy, a bearer token, the module's authenticator. In a module
// without an authenticator, a password of the domain's users comes last.
#pragma once

#include <memory>
#include <string>

#include "server/containers/web/handler.hpp"

namespace reeve::containers {

class WebModule;

/// Sets the caller of a routed request, and passes the request to check_and_submit(). Does not block: what takes time
/// runs on a worker.
void sign_in_and_submit(const std::shared_ptr<WebRequest>& request);

/// The part that runs on a worker of the application: the token check and the authenticator.
HandlerResult run_sign_in(WebRequest& request) noexcept;

/// The value of the WWW-Authenticate header in the module's 401s.
std::string challenge_of(const WebModule& module);

}  // namespace reeve::containers
