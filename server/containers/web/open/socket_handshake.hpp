// Decides from a request's head whether it may become a WebSocket, and with which sub-protocol.
#pragma once

#include <string_view>

namespace reeve::containers {

class WebRequest;

/// The request's target is a WebSocket's route. Returns false if it has answered the request.
bool check_handshake(WebRequest& request);

/// The first of the route's sub-protocols that the client offers; empty if there is none.
std::string_view choose_protocol(const WebRequest& request);

}  // namespace reeve::containers
