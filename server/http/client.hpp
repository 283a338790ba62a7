// A blocking HTTP client for a Unix socket: one connection for one request.
#pragma once

#include <filesystem>
#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "server/support/clock.hpp"

namespace reeve::http {

/// The socket does not exist or nobody listens on it. Nothing was sent.
class NoServer : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct ClientRequest {
  std::string method = "GET";
  std::string target;  ///< already percent-encoded
  std::string body;
  /// If set, it gets the body of a 2xx reply as it arrives, cut at arbitrary places, and ClientReply::body stays empty.
  std::function<void(std::string_view)> on_piece;
  Duration timeout = Duration::max();  ///< the longest that the server may stay silent
};

struct ClientReply {
  int status = 0;
  std::string body;
};

/// Throws NoServer, or std::runtime_error for any other failure, such as a reply that breaks off.
ClientReply call(const std::filesystem::path& socket, const ClientRequest& request);

}  // namespace reeve::http
