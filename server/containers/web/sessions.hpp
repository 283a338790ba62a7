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

/// One request's way to its session. It holds the session only within a call, so a client's requests run side by side.
class SessionAccess {
 public:
  SessionAccess(const Sessions& sessions, const http::Request& request);

  /// Serves the REEVE_SESSION operations. No session can be created once `headers_sent`.
  bool receive(Call& call, bool headers_sent);

  /// The value of a Set-Cookie header; empty if the client's cookie stands.
  const std::string& cookie() const { return cookie_; }

 private:
  std::optional<resources::StateLease> lease(bool create, bool headers_sent);

  const Sessions& sessions_;
  std::string id_;
  std::string cookie_;
};

}  // namespace reeve::containers
