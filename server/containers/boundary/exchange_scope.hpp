// Lets a servlet reach its HTTP exchange: to stream, to use the session, or to ask whether the client has gone.
#pragma once

#include "server/containers/boundary/call.hpp"
#include "server/support/call_context.hpp"

namespace reeve::containers {

/// Stands on the stack around the call of a servlet. It keeps the current context. Work and beans that the servlet
/// calls run in scopes of their own, so they cannot reach the exchange.
class ExchangeScope final : public CallScope {
 public:
  /// `number` is what the module has been given for this exchange, and sends back with each call.
  ExchangeScope(HandleTarget& exchange, wire::Number number)
      : CallScope{CallContext::current()}, exchange_(exchange), number_(number) {}

  /// Passes a module's call to the exchange whose number is its next field. Throws Failure unless that is the exchange
  /// which the calling thread is serving.
  static bool route(Call& call) {
    const auto* scope = current_as<ExchangeScope>();
    const auto number = call.message.next<wire::Number>();
    if (scope == nullptr || scope->number_ != number) {
      throw Failure{REEVE_FAILED, "a request, its response and its session are for their own handler, while it runs"};
    }
    return scope->exchange_.receive(call);
  }

 private:
  HandleTarget& exchange_;
  const wire::Number number_;
};

}  // namespace reeve::containers
