// Where every HTTP request for an application comes in. It finds the request's module, and passes it on to
// sign_in_and_submit(). Thread-safe.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <utility>

#include "server/containers/name_table.hpp"
#include "server/containers/web/refusal_log.hpp"
#include "server/containers/web/web_settings.hpp"
#include "server/http/exchange.hpp"
#include "server/support/read_mostly.hpp"

namespace reeve::containers {

class WebModule;

class WebRouter {
 public:
  WebRouter(io::AlarmClock& clock, const Logger& log);

  /// By context root.
  NameTable<WebModule>& routes() { return routes_; }
  const NameTable<WebModule>& routes() const { return routes_; }

  /// Keeps the TLS port, which is known only once its listener is open.
  void configure(WebSettings settings);
  void set_tls_port(std::uint16_t port);

  /// In the admin state no application is served.
  void set_admin_state(bool admin_state) { admin_state_ = admin_state; }
  bool in_admin_state() const { return admin_state_; }

  /// The HTTP server's handler.
  void receive(http::Exchange& exchange);

 private:
  using SettingsRef = std::shared_ptr<const WebSettings>;

  const Logger log_;
  NameTable<WebModule> routes_;
  RefusalLog refusals_;
  std::atomic<bool> admin_state_{false};
  ReadMostly<SettingsRef> settings_;
};

}  // namespace reeve::containers
