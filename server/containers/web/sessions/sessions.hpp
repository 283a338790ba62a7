// A web module's HTTP sessions: their cookie and their store. Their attributes are bytes, so they outlive a version.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "descriptors/model/application.hpp"
#include "server/containers/application_context.hpp"
#include "server/containers/boundary/call.hpp"
#include "server/containers/web/sessions/session_cookie.hpp"
#include "server/containers/web/sessions/session_store.hpp"
#include "server/http/message.hpp"

namespace reeve::containers {

/// Thread-safe.
class Sessions {
 public:
  Sessions(ApplicationContext& context, const descriptors::Module& module);

  void start() { store_->start(); }
  void stop() { store_->stop(); }

  // Every request that names a session restarts its time-out, whether or not its handler uses the session. For a
  // request without the cookie, neither of these takes a lock.

  /// Does not block, and so misses a session that has been passivated.
  void try_touch(const http::Request& request) const;
  /// Workers only.
  void touch(const http::Request& request) const noexcept;

 private:
  friend class SessionAccess;

  SessionCookie cookie_;
  std::unique_ptr<SessionStore> store_;
};

/// Serves one request's calls about its session.
class SessionAccess {
 public:
  /// `is_secure` says that the request came over TLS, to this server or to its trusted proxy.
  SessionAccess(const Sessions& sessions, const http::Request& request, bool is_secure);

  /// Serves the REEVE_SESSION operations. Once `is_head_fixed`, no session can get an id, and each change is saved at
  /// once.
  bool receive(Call& call, bool is_head_fixed);

  /// Call it before any part of the reply is sent. It may block, and throws Failure.
  void save();
  /// For when the request leaves its worker. A later call reads the session again.
  void release() noexcept { session_->release(); }

  /// The value of a Set-Cookie header, if the client's cookie must change.
  std::optional<std::string> cookie() const;

 private:
  bool serve(Call& call, bool is_head_fixed);

  const SessionCookie& cookie_;
  bool is_secure_;
  std::unique_ptr<RequestSession> session_;
};

}  // namespace reeve::containers
