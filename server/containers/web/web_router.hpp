// Where every HTTP request for an application comes in. Thread-safe.
#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string_view>

#include "server/containers/name_table.hpp"
#include "server/containers/web/access_log.hpp"
#include "server/containers/web/refusal_log.hpp"
#include "server/containers/web/static_files.hpp"
#include "server/containers/web/trusted_proxy.hpp"
#include "server/http/exchange.hpp"

namespace reeve::resources {
class Authenticator;
}

namespace reeve::containers {

class WebModule;

struct WebSettings {
  int overload_status = 503;
  std::optional<TrustedProxy> proxy;
  Logger access_log;

  Origin origin_of(const http::Exchange& exchange) const {
    const http::Peer& peer = exchange.peer();
    return proxy ? proxy->origin_of(exchange.request(), peer) : Origin{peer.address, peer.is_secure};
  }

  void log(const http::Exchange& exchange, const Outcome& outcome) const {
    if (access_log.enabled(LogLevel::info))
      log_access(access_log, origin_of(exchange).address, exchange.request(), outcome);
  }

  /// Finishes an exchange with a reply of the server's own, in plain text unless there is a page for it.
  void answer(http::Exchange& exchange, Outcome outcome, std::string_view detail = {},
              std::optional<http::Header> header = std::nullopt, const FixedPage* page = nullptr) const;

  /// The same, for a request that may succeed later.
  void refuse(http::Exchange& exchange, const Outcome& outcome, std::string_view reason,
              const FixedPage* page = nullptr) const {
    answer(exchange, outcome, reason, http::Header{"Retry-After", "1"}, page);
  }
};

class WebRouter {
 public:
  WebRouter(resources::Authenticator& authenticator, io::AlarmClock& clock, Logger log)
      : authenticator_(authenticator), refusals_(clock, std::move(log)) {}

  /// By context root.
  NameTable<WebModule>& routes() { return routes_; }
  const NameTable<WebModule>& routes() const { return routes_; }

  RefusalLog& refusals() { return refusals_; }

  void configure(WebSettings settings) EXCLUDES(mutex_);

  /// In the admin state no application is served.
  void set_admin_state(bool admin_state) { admin_state_ = admin_state; }
  bool in_admin_state() const { return admin_state_; }

  /// The HTTP server's handler.
  void receive(http::Exchange& exchange) EXCLUDES(mutex_);

 private:
  std::shared_ptr<const WebSettings> settings() const EXCLUDES(mutex_);

  resources::Authenticator& authenticator_;
  NameTable<WebModule> routes_;
  RefusalLog refusals_;
  std::atomic<bool> admin_state_{false};

  mutable Mutex mutex_;
  std::shared_ptr<const WebSettings> settings_ GUARDED_BY(mutex_) = std::make_shared<const WebSettings>();
};

}  // namespace reeve::containers
