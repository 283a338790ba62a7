#include "server/containers/web/web_router.hpp"

#include <utility>

#include "server/containers/web/admission.hpp"
#include "server/containers/web/web_request.hpp"
#include "server/resources/users/authenticator.hpp"

namespace reeve::containers {

void WebRouter::configure(WebSettings settings) {
  std::shared_ptr<const WebSettings> destroyed_after_the_lock;
  const Lock lock{mutex_};
  settings.tls_port = settings_->tls_port;
  destroyed_after_the_lock = std::exchange(settings_, std::make_shared<const WebSettings>(std::move(settings)));
}

void WebRouter::set_tls_port(std::uint16_t port) {
  const Lock lock{mutex_};
  auto changed = std::make_shared<WebSettings>(*settings_);
  changed->tls_port = port;
  settings_ = std::move(changed);
}

std::shared_ptr<const WebSettings> WebRouter::settings() const {
  const Lock lock{mutex_};
  return settings_;
}

void WebRouter::receive(http::Exchange& exchange) {
  const auto request = std::make_shared<WebRequest>(exchange, settings(), routes_, refusals_);
  // The request owns the exchange from here on, so no exception may reach the HTTP layer, which would answer it too.
  try {
    if (!route(*request)) return;
    if (admin_state_) {
      refuse_for_admin_mode(*request);
    } else {
      authenticate(request);
    }
  } catch (const std::exception& error) {
    log_.error("a request could not be admitted: {}", error.what());
  }
}

// A trusted proxy's word comes first. A password that has not been seen before is hashed on a worker.
void WebRouter::authenticate(const std::shared_ptr<WebRequest>& request) {
  const auto& proxy = request->settings().proxy;
  if (proxy) request->set_caller(proxy->identify(request->head(), request->exchange().peer()));

  const auto header = request->caller() ? std::nullopt : request->head().header("Authorization");
  auto credentials = header ? resources::parse_basic_credentials(*header) : std::nullopt;
  if (!credentials) {
    check_and_submit(request);
    return;
  }
  const auto on_verdict = [request](const resources::Verdict& verdict) {
    request->set_caller(verdict.caller);
    check_and_submit(request,
                     verdict.outcome == resources::Verdict::Outcome::too_busy ? SignIn::unchecked : SignIn::checked);
  };
  if (const auto known = authenticator_.check(*credentials)) {
    on_verdict(*known);
  } else {
    authenticator_.verify(std::move(*credentials), request->origin().address, on_verdict);
  }
}

}  // namespace reeve::containers
