// The control API, the metrics and the console over TCP, for callers who authenticate. Thread-safe.
//
// It has up to two listeners: the one that config.xml asks for, and the one that `reeve console` opens on demand.
// Passwords are hashed on a reserved thread, so that an operator can sign in while every worker is blocked.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "server/admin/api/call_runner.hpp"
#include "server/admin/port/console_sessions.hpp"
#include "server/admin/port/health_checks.hpp"
#include "server/domain/running_domain.hpp"

namespace reeve::admin {

/// What the admin port uses of the server. These parts outlive it.
struct AdminPortParts {
  io::EventPool& events;
  threads::Workers& workers;
  const deployment::LifeCycle& life_cycle;  ///< has the current configuration
  deployment::Reloader& reloader;
  HealthChecks health;
  std::function<std::string()> metrics;
};

class AdminPort {
 public:
  /// `listener` is an open socket only if config.xml asks for an admin port.
  AdminPort(AdminPortParts parts, CallRunner& runner, UniqueFd listener);

  /// Returns a link that signs in once. If no port is open on loopback, opens `port`, or any free one if that is 0.
  /// For workers.
  std::string open_console(std::uint16_t port) EXCLUDES(mutex_);

  /// Closes the port that open_console() opened, and ends its links and their sessions. For workers.
  void close_console() EXCLUDES(mutex_);

  /// The port of the listener that config.xml asks for.
  std::optional<std::uint16_t> configured_port() const { return configured_port_; }

  /// Takes no more calls, and waits for the replies that are under way.
  void close(TimePoint deadline) EXCLUDES(mutex_);

 private:
  enum class Role : std::uint8_t { none, monitor, administrator };

  struct Operator {
    SignedIn identity;
    Role role = Role::none;
  };

  std::unique_ptr<http::Server> listen(UniqueFd listener, const http::CertificateRef& certificate);
  void receive(http::Exchange& exchange);
  void identify(http::Exchange& exchange, std::string_view authorization);
  void admit_user(http::Exchange& exchange, const std::string& user, const std::string* password_hash);
  void admit(http::Exchange& exchange, const Operator& caller);
  void sign_in(http::Exchange& exchange, const Operator& caller, const std::string& who);

  const AdminPortParts parts_;
  CallRunner& runner_;
  const descriptors::Administration settings_at_start_;
  const std::optional<std::uint16_t> configured_port_;
  ConsoleSessions sessions_;
  ReservedPool hashing_;
  resources::Authenticator authenticator_;
  const std::unique_ptr<http::Server> configured_server_;

  Mutex mutex_;  ///< never taken on an event thread
  std::unique_ptr<http::Server> on_demand_server_ GUARDED_BY(mutex_);
  std::uint16_t on_demand_port_ GUARDED_BY(mutex_) = 0;
};

}  // namespace reeve::admin
