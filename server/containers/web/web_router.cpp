#include "server/containers/web/web_router.hpp"

#include <array>
#include <utility>

#include "server/containers/web/servlet_call.hpp"
#include "server/containers/web/web_module.hpp"
#include "server/resources/users/authenticator.hpp"

namespace reeve::containers {

void WebSettings::answer(http::Exchange& exchange, Outcome outcome, std::string_view detail,
                         std::optional<http::Header> header, const FixedPage* page) const {
  const std::string line = fmt::format("{} {}{}{}\n", outcome.status, http::reason_phrase(outcome.status),
                                       detail.empty() ? "" : ": ", detail);
  const std::string_view body = page != nullptr ? page->text : line;
  const std::string_view type = page != nullptr ? std::string_view{page->type} : "text/plain; charset=utf-8";
  const std::array headers{http::Header{"Content-Type", type}, header.value_or(http::Header{})};
  outcome.bytes = body.size();
  log(exchange, outcome);
  exchange.reply(outcome.status, http::Headers{headers}.first(header ? 2 : 1), body);
}

void WebRouter::configure(WebSettings settings) {
  auto replaced = std::make_shared<const WebSettings>(std::move(settings));
  const Lock lock{mutex_};
  settings_.swap(replaced);
}

std::shared_ptr<const WebSettings> WebRouter::settings() const {
  const Lock lock{mutex_};
  return settings_;
}

void WebRouter::receive(http::Exchange& exchange) {
  const http::Request& request = exchange.request();
  auto settings = this->settings();
  auto [module, pass, stopped] = routes_.enter_by_prefix(request.path);
  if (!stopped.empty()) {
    settings->refuse(exchange, {.status = 503, .application = stopped, .refusal = "stopped"},
                     scheduler::describe(threads::Refusal::stopped));
    return;
  }
  if (module == nullptr) {
    settings->answer(exchange, {.status = 404});
    return;
  }
  if (admin_state_ || module->context().in_admin_mode) {
    settings->refuse(exchange, {.status = 503, .application = module->context().application, .refusal = "admin-mode"},
                     "the application is in admin mode until stuck threads return", module->fixed_error_page(503));
    return;
  }

  CallerRef vouched_for = settings->proxy ? settings->proxy->identify(request, exchange.peer()) : nullptr;
  const auto authorization = vouched_for ? std::nullopt : request.header("Authorization");
  auto credentials = authorization ? resources::parse_basic_credentials(*authorization) : std::nullopt;
  const auto known = credentials ? authenticator_.check(*credentials) : std::nullopt;

  ServletCall& call = ServletCall::begin(exchange, *module, std::move(pass), std::move(settings), *this);
  if (!credentials || known) {
    call.admit(known ? known->caller : vouched_for);
    return;
  }
  authenticator_.verify(std::move(*credentials), call.origin().address, [&call](const resources::Verdict& verdict) {
    call.admit(verdict.caller, verdict.outcome == resources::Verdict::Outcome::too_busy);
  });
}

}  // namespace reeve::containers
