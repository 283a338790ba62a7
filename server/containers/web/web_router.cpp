#include "server/containers/web/web_router.hpp"

#include <utility>

#include "server/containers/web/admission.hpp"
#include "server/containers/web/sign_in.hpp"
#include "server/containers/web/web_request.hpp"
#include "server/support/call_context.hpp"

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
      sign_in_and_submit(request);
    }
  } catch (const std::exception& error) {
    const CallScope scope{request->telemetry().context_for()};
    log_.error("a request could not be admitted: {}", error.what());
  }
}

}  // namespace reeve::containers
