// Produces a request's reply once the request has a worker. The handler is a servlet or route, a static file, or the
// server's own answer for a path that has neither. The filters that cover it run around it.
#pragma once

#include <cstdint>
#include <exception>
#include <string_view>

namespace reeve::containers {

class WebRequest;

enum class HandlerResult : std::uint8_t {
  replied,        ///< the request's Reply is ready to be sent, or has a continuation that will finish it
  signed_in,      ///< only the caller has been checked, and the request goes on to admission
  failed,         ///< the handler threw, and that has been logged
  rejected,       ///< something that the handler needs was refused, and may be had later
  client_gone,    ///< a streamed reply could not go on
  crashed,        ///< the application's process ended during the call
  not_delivered,  ///< the application's process had ended before the call, so none of the handler has run
};

/// Runs the filters and the handler of the request's target. If that fails or gives an error without a body, and the
/// module has a servlet as the error page for it, runs that servlet as well. It may block, and does not finish the
/// request.
HandlerResult run_handlers(WebRequest& request) noexcept;

/// Stores what the handlers have changed in the session, even if they failed. Returns `result`, unless the changes
/// cannot be stored. A continuation sends nothing before this, except for an event stream. It may block.
HandlerResult finish_with_session(WebRequest& request, HandlerResult result) noexcept;

/// Says what an exception from a call into a module means for the request, and logs it if it is a fault. `where` is a
/// text such as "servlet 'Report'".
HandlerResult result_of_failure(WebRequest& request, const std::exception& error, std::string_view where) noexcept;

}  // namespace reeve::containers
