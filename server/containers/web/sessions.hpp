// A web module's HTTP sessions. Their attributes are bytes that the server holds, so they outlive a version.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "descriptors/model/application.hpp"
#include "server/containers/application_context.hpp"
#include "server/containers/boundary/call.hpp"
#include "server/http/message.hpp"

namespace reeve::resources {
class StateCache;
class StateLease;
}  // namespace reeve::resources

namespace reeve::containers {

/// Thread-safe.
class Sessions {
 public:
  Sessions(const ApplicationContext& context, const descriptors::Module& module);

 private:
  friend class SessionAccess;

  std::shared_ptr<resources::StateCache> cache_;
  std::string cookie_name_;
  std::string cookie_attributes_;
};

/// Gives one request access to its session. The session is locked only during each operation, so a client's requests
/// can run at the same time.
class SessionAccess {
 public:
  SessionAccess(const Sessions& sessions, const http::Request& request);

  /// Serves the REEVE_SESSION operations. No session can be created once `headers_sent`.
  bool receive(Call& call, bool headers_sent);

  /// The value of a Set-Cookie header, or empty if the client's cookie needs no change.
  const std::string& cookie() const { return cookie_; }

 private:
  std::optional<resources::StateLease> lease(bool create, bool headers_sent);

  const Sessions& sessions_;
  std::string id_;
  std::string cookie_;
};

}  // namespace reeve::containers
