// What produces a request's reply once the request has a worker: a servlet, or a static file.
#pragma once

#include <cstdint>

namespace reeve::containers {

class WebRequest;

enum class HandlerResult : std::uint8_t {
  replied,        ///< the request's Reply is ready to be sent
  goes_on,        ///< the handler has given RequestTask::continue_with() a function that will finish the request
  failed,         ///< the handler threw, and that has been logged
  rejected,       ///< something that the handler needs was refused, and may be had later
  client_gone,    ///< a streamed reply could not go on
  crashed,        ///< the application's process ended during the call
  not_delivered,  ///< the application's process had ended before the call, so none of the handler has run
};

/// A handler keeps nothing between requests. The request's target says which servlet or file it is to serve.
class Handler {
 public:
  /// Runs on a worker, and may block. It does not finish the request.
  virtual HandlerResult handle(WebRequest& request) const noexcept = 0;

 protected:
  ~Handler() = default;
};

/// Runs the handler of the request's target. If that fails or gives an error without a body, and the module has a
/// servlet as the error page for it, runs that servlet as well.
HandlerResult run_handlers(WebRequest& request) noexcept;

}  // namespace reeve::containers
