// A web module's HTTP sessions. Their attributes are bytes that the server holds, so they outlive a version.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "descriptors/model/application.hpp"
#include "server/containers/application_context.hpp"
#include "server/containers/boundary/call.hpp"
#include "server/containers/web/session_cookie.hpp"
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

  // Every request that names a session restarts its time-out, whether or not its handler uses the session. For a
  // request without the cookie, neither of these takes a lock.

  /// Returns false if the session is not in memory, or another request is using it. Does not block.
  bool touch_in_memory(const http::Request& request) const;
  /// Also finds a session that has been passivated. Workers only.
  void touch(const http::Request& request) const noexcept;

 private:
  friend class SessionAccess;

  /// Leases the session of the first id that has one, and removes the ids before it.
  std::optional<resources::StateLease> lease_first(std::vector<std::string>& ids) const;

  std::shared_ptr<resources::StateCache> cache_;
  SessionCookie cookie_;
};

/// Gives one request access to its session. The session is locked only during each operation, so a client's requests
/// can run at the same time.
class SessionAccess {
 public:
  /// `is_secure` says that the request came over TLS, to this server or to its trusted proxy.
  SessionAccess(const Sessions& sessions, const http::Request& request, bool is_secure);

  /// Serves the REEVE_SESSION operations. No session can be created once `headers_sent`.
  bool receive(Call& call, bool headers_sent);

  /// The value of a Set-Cookie header, or empty if the client's cookie needs no change.
  const std::string& cookie() const { return cookie_; }

 private:
  std::optional<resources::StateLease> lease(bool create, bool headers_sent);

  const Sessions& sessions_;
  bool is_secure_;
  std::vector<std::string> ids_;  ///< that the client sent; after a lease, the first is the session's
  std::string cookie_;
};

}  // namespace reeve::containers
