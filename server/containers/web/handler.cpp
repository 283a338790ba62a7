#include "server/containers/web/handler.hpp"

#include "server/containers/web/file_handler.hpp"
#include "server/containers/web/servlet_handler.hpp"
#include "server/containers/web/web_request.hpp"

namespace reeve::containers {
namespace {

const Handler& handler_of(const WebModule::Target& target) {
  static const FileHandler files;
  static const ServletHandler servlets;
  if (target.file != nullptr) return files;
  return servlets;
}

}  // namespace

HandlerResult run_handlers(WebRequest& request) noexcept {
  const HandlerResult result = handler_of(request.target()).handle(request);

  const Reply& reply = request.reply();
  const bool has_failed = result == HandlerResult::failed;
  const bool is_bare_error = result == HandlerResult::replied && reply.status >= 400 && reply.body.empty();
  if (request.is_streaming() || !(has_failed || is_bare_error)) return result;
  if (!request.turn_to_error_servlet(has_failed ? 500 : reply.status)) return result;

  // The first handler has run. If the process has ended since, the request must not be tried again from the start.
  const HandlerResult page_result = handler_of(request.target()).handle(request);
  return page_result == HandlerResult::not_delivered ? result : page_result;
}

}  // namespace reeve::containers
