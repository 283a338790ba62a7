#include "server/containers/web/web_router.hpp"

#include <functional>
#include <utility>

#include "server/containers/web/admission.hpp"
#include "server/containers/web/sign_in.hpp"
#include "server/containers/web/web_request.hpp"
#include "server/support/call_context.hpp"

namespace reeve::containers {

WebRouter::WebRouter(io::AlarmClock& clock, const Logger& log) : log_(log), refusals_(clock, log) {
  settings_.write([](SettingsRef& current) { current = std::make_shared<const WebSettings>(); });
}

void WebRouter::configure(WebSettings settings) {
  const SettingsRef destroyed_after_the_locks = settings_.write([&settings](SettingsRef& current) {
    settings.tls_port = current->tls_port;
    return std::exchange(current, std::make_shared<const WebSettings>(std::move(settings)));
  });
}

void WebRouter::set_tls_port(std::uint16_t port) {
  settings_.write([port](SettingsRef& current) {
    auto changed = std::make_shared<WebSettings>(*current);
    changed->tls_port = port;
    current = std::move(changed);
  });
}

void WebRouter::receive(http::Exchange& exchange) {
  const auto request = std::make_shared<WebRequest>(exchange, settings_.read(std::identity{}), routes_, refusals_);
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
