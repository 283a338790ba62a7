// What runs before a handler: filters, and the authenticator.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include <reeve/context.hpp>
#include <reeve/detail/boundary.hpp>
#include <reeve/request.hpp>
#include <reeve/response.hpp>

namespace reeve::inline v1 {

/// Runs the later filters and the handler, at most once. A filter that does not call it answers the request itself.
/// Afterwards the filter's Response holds their reply. If they throw, this throws an Error with the same text.
class Next {
 public:
  Next(const Request& request, Response& response) : request_(request), response_(response) {}

  void operator()() const {
    response_.run_next(request_.attributes());
    has_returned_ = true;
  }

  /// For the SDK.
  bool has_returned() const { return has_returned_; }

 private:
  const Request& request_;
  Response& response_;
  mutable bool has_returned_ = false;
};

namespace detail {

using FilterFunction = std::function<void(Request&, Response&, const Next&)>;
using AuthenticatorFunction = std::function<std::optional<Caller>(const Request&)>;

class FilterObject final : public Object {
 public:
  FilterObject(std::shared_ptr<const Config> config, FilterFunction filter)
      : config_(std::move(config)), filter_(std::move(filter)) {}

  bool receive(std::uint32_t operation, wire::Reader& message, std::string& answer) override {
    if (operation != REEVE_SERVE) return false;
    const auto exchange = message.next<wire::Number>();
    Request request{exchange, message, *config_};
    Response response{exchange};
    const Next next{request, response};
    try {
      filter_(request, response, next);
    } catch (const HttpError& error) {
      response.replace_with(error);
    } catch (...) {
      if (!next.has_returned()) response.keep_headers();
      throw;
    }
    response.pack_into(answer);
    return true;
  }

 private:
  std::shared_ptr<const Config> config_;
  FilterFunction filter_;
};

class AuthenticatorObject final : public Object {
 public:
  AuthenticatorObject(std::shared_ptr<const Config> config, AuthenticatorFunction authenticator)
      : config_(std::move(config)), authenticator_(std::move(authenticator)) {}

  bool receive(std::uint32_t operation, wire::Reader& message, std::string& answer) override {
    if (operation != REEVE_AUTHENTICATE) return false;
    const auto exchange = message.next<wire::Number>();
    const Request request{exchange, message, *config_};
    try {
      const std::optional<Caller> caller = authenticator_(request);
      wire::append(answer, 0, Pairs{}, "", caller.has_value());
      if (caller) wire::append(answer, caller->user, caller->groups, caller->tenant);
    } catch (const HttpError& error) {
      Response response{exchange};
      response.replace_with(error);
      response.pack_into(answer);
    }
    return true;
  }

 private:
  std::shared_ptr<const Config> config_;
  AuthenticatorFunction authenticator_;
};

}  // namespace detail
}  // namespace reeve::inline v1
