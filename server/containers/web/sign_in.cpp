#include "server/containers/web/sign_in.hpp"

#include <utility>

#include <fmt/format.h>

#include "server/containers/data/lease_handle.hpp"
#include "server/containers/identity/token_check.hpp"
#include "server/containers/web/admission.hpp"
#include "server/containers/web/exchange_call.hpp"
#include "server/containers/web/share_key.hpp"
#include "server/containers/web/web_request.hpp"
#include "server/resources/users/authenticator.hpp"

namespace reeve::containers {
namespace {

std::optional<std::string_view> token_of(const WebRequest& request) {
  const TokenCheck* tokens = request.module().token_check();
  return tokens != nullptr ? tokens->token_in(request.head()) : std::nullopt;
}

/// A password that has not been seen before is hashed on a worker.
void check_password(const std::shared_ptr<WebRequest>& request) {
  const auto header = request->head().header("Authorization");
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
  const ApplicationContext& context = request->module().context();
  if (const auto known = context.services.passwords.check(*credentials)) {
    on_verdict(*known);
  } else {
    context.services.passwords.verify(std::move(*credentials), request->origin().address, on_verdict, context.owner);
  }
}

HandlerResult sign_in_on_worker(WebRequest& request) {
  const WebModule& module = request.module();
  std::optional<TokenVerdict> verdict;
  if (const auto token = token_of(request)) verdict = module.token_check()->verify(*token);
  if (verdict) request.set_caller(verdict->caller);

  Reply& reply = request.reply();
  if (!request.caller() && module.authenticator() != nullptr && !ExchangeCall{request}.authenticate()) {
    if (reply.status == 401) reply.add_missing({"WWW-Authenticate", reply.keep(challenge_of(module))});
    return HandlerResult::replied;
  }
  if (request.caller() || !verdict) return HandlerResult::signed_in;
  if (verdict->outcome == TokenVerdict::Outcome::keys_unavailable) throw Failure{REEVE_REJECTED, verdict->reason};
  reply.set_text(401, verdict->reason);
  reply.headers.push_back(
      {"WWW-Authenticate", reply.keep(fmt::format(R"({}, error="invalid_token", error_description="{}")",
                                                  challenge_of(module), verdict->reason))});
  return HandlerResult::replied;
}

}  // namespace

void sign_in_and_submit(const std::shared_ptr<WebRequest>& request) {
  const auto& proxy = request->settings().proxy;
  request->set_caller(proxy ? proxy->identify(request->head(), request->exchange().peer()) : nullptr);
  const WebModule& module = request->module();
  const auto token = request->caller() ? std::nullopt : token_of(*request);
  if (const auto known = token ? module.token_check()->cached_verdict(*token) : std::nullopt) {
    request->set_caller(known->caller);
  }
  if (request->caller()) {
    check_and_submit(request);
  } else if (token || module.authenticator() != nullptr) {
    set_share_key(*request, module.sign_in_executor());
    request->task().submit_sign_in(module.sign_in_executor());
  } else {
    check_password(request);
  }
}

HandlerResult run_sign_in(WebRequest& request) noexcept {
  const LeaseScope leases;
  try {
    return finish_with_session(request, sign_in_on_worker(request));
  } catch (const std::exception& error) {
    return finish_with_session(request, result_of_failure(request, error, "the authenticator"));
  }
}

std::string challenge_of(const WebModule& module) {
  std::string realm;
  for (const char character : module.realm().empty() ? module.context().application : module.realm()) {
    if (character == '"' || character == '\\') realm += '\\';
    realm += http::is_valid_header_value({&character, 1}) ? character : ' ';
  }
  if (const TokenCheck* tokens = module.token_check()) return fmt::format(R"({} realm="{}")", tokens->scheme(), realm);
  // A browser would ask for a password at a Basic challenge, and an authenticator seldom wants one.
  if (module.authenticator() != nullptr) return fmt::format(R"(Bearer realm="{}")", realm);
  return fmt::format(R"(Basic realm="{}", charset="UTF-8")", realm);
}

}  // namespace reeve::containers
