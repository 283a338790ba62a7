// The control API, the metrics and the console over TCP, for those who prove who they are. Thread-safe.
//
// It has the listener that config.xml keeps open, the one that `reeve console` opens, both or neither. Passwords are
// hashed on a thread of its own, so that an operator gets in while every worker is blocked.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "server/admin/api/call_runner.hpp"
#include "server/admin/port/console_sessions.hpp"

namespace reeve::admin {

class AdminPort {
 public:
  /// `listener` may be closed.
  AdminPort(domain::RunningDomain& domain, CallRunner& runner, UniqueFd listener);

  /// A link that signs in once. Opens a port on loopback if there is none yet; 0 is any free one. For workers.
  std::string open_console(std::uint16_t port) EXCLUDES(mutex_);

  /// Closes the port that open_console() opened, and ends its links and their sessions. For workers.
  void close_console() EXCLUDES(mutex_);

  /// That of config.xml's listener.
  std::optional<std::uint16_t> configured_port() const { return configured_port_; }

  /// Takes no more calls, and waits for the replies that are under way.
  void close(TimePoint deadline) EXCLUDES(mutex_);

 private:
  enum class Role : std::uint8_t { none, monitor, administrator };

  struct Operator {
    SignedIn identity;
    Role role = Role::none;
  };

  std::unique_ptr<http::Server> listen(UniqueFd listener, http::CertificateRef certificate);
  void receive(http::Exchange& exchange);
  void identify(http::Exchange& exchange, std::string_view authorization);
  void admit_user(http::Exchange& exchange, const std::string& user, const std::string* password_hash);
  void admit(http::Exchange& exchange, const Operator& caller);
  void sign_in(http::Exchange& exchange, const Operator& caller, const std::string& who);

  domain::RunningDomain& domain_;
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
