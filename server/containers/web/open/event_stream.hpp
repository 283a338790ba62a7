// A reply that is a stream of server-sent events. It holds no thread, and once its handler has returned it does not
// keep its version loaded.
#pragma once

#include "server/containers/boundary/call.hpp"

namespace reeve::containers {

class WebRequest;

/// Serves REEVE_OPEN_EVENT_STREAM. The request's Reply has the handler's status and headers.
void open_event_stream(WebRequest& request, Call& call);

}  // namespace reeve::containers
