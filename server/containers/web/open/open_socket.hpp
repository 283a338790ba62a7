// An application's side of one WebSocket. Each message is a task of the route's work manager. The next is read only
// when that task has ended, so messages run one at a time and in order, and a full work manager slows the client down.
#pragma once

#include "server/containers/boundary/call.hpp"

namespace reeve::containers {

class WebRequest;

/// Serves REEVE_ACCEPT_SOCKET. The socket opens if the handshake's handler and filters then give status 200 and an
/// empty body.
void accept_socket(WebRequest& request, Call& call);

}  // namespace reeve::containers
