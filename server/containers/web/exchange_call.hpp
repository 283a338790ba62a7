// One call into a module about a request: of a servlet or route, a filter, or the authenticator. It lives on the
// worker's stack, and serves the module's calls about that request meanwhile.
#pragma once

#include <functional>
#include <optional>

#include "server/containers/boundary/call.hpp"
#include "server/containers/web/file_handler.hpp"
#include "server/containers/web/servlet_wire.hpp"

namespace reeve::containers {

class ModuleObject;
class WebRequest;
struct Interceptor;

/// Its functions leave the module's answer in the request's Reply, and throw Failure.
class ExchangeCall final : private HandleTarget {
 public:
  explicit ExchangeCall(WebRequest& request) : request_(request) {}

  /// Calls the servlet or route that is the request's target.
  void serve();

  /// `next` runs the rest of the chain, if the filter asks for that.
  void filter(const Interceptor& filter, std::function<void()> next);

  /// Sets the request's caller, if the authenticator names one. Returns false if that has answered the request.
  bool authenticate();

 private:
  wire::Reader call_module(const ModuleObject& object, std::uint32_t operation, BodyAccess body);
  void take_reply(wire::Reader answer);
  void take_head(wire::Reader& answer);

  bool receive(Call& call) override;
  void stream(wire::Reader& piece);
  void run_next(Call& call);
  void carry_headers(wire::Reader& message);
  void read_body(Call& call) const;
  void require_unanswered() const;
  void save_session() const;

  WebRequest& request_;
  bool is_authenticator_ = false;
  std::optional<FileToSend> file_;
  /// A continuation stays only if the module's answer has this status and no body.
  int status_to_continue_ = 200;

  // For a filter.
  std::function<void()> next_;        ///< empty once it has been called
  std::optional<std::size_t> level_;  ///< its entry in Reply::carried_headers
};

}  // namespace reeve::containers
