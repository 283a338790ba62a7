// A reply that the module finishes after its handler has returned. Until then the request holds no thread, but keeps
// its place in its work manager's capacity, and keeps its version loaded.
#pragma once

#include "server/containers/boundary/call.hpp"

namespace reeve::containers {

class WebRequest;

/// Serves REEVE_DEFER, on the worker that runs the request's task.
void defer_reply(WebRequest& request, Call& call);

}  // namespace reeve::containers
