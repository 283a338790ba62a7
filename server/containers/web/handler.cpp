#include "server/containers/web/handler.hpp"

#include <algorithm>
#include <string>
#include <vector>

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

/// Copies the headers that still hold when an error page supplies the body, such as WWW-Authenticate and cookies.
std::vector<http::Header> headers_to_keep(Reply& reply) {
  std::vector<http::Header> kept;
  for (const auto& [name, value] : reply.headers) {
    if (!describes_body(name)) kept.push_back({reply.keep(std::string{name}), reply.keep(std::string{value})});
  }
  return kept;
}

/// The error page's own headers win, except that both may set cookies.
void add_missing(const std::vector<http::Header>& first_headers, Reply& reply) {
  const std::vector<http::Header> own = reply.headers;
  for (const http::Header& header : first_headers) {
    const auto replaces_it = [&header](const http::Header& other) {
      return http::same_name(other.name, header.name) &&
             (!http::same_name(header.name, "Set-Cookie") || other.value == header.value);
    };
    if (std::ranges::none_of(own, replaces_it)) reply.headers.push_back(header);
  }
}

}  // namespace

HandlerResult run_handlers(WebRequest& request) noexcept {
  request.module().sessions().touch(request.head());
  const HandlerResult result = handler_of(request.target()).handle(request);

  Reply& reply = request.reply();
  const bool has_failed = result == HandlerResult::failed;
  const bool is_bare_error = result == HandlerResult::replied && reply.status >= 400 && reply.body.empty();
  if (request.is_streaming() || !(has_failed || is_bare_error)) return result;
  if (!request.turn_to_error_servlet(has_failed ? 500 : reply.status)) return result;

  const std::vector<http::Header> first_headers = is_bare_error ? headers_to_keep(reply) : std::vector<http::Header>{};
  const HandlerResult page_result = handler_of(request.target()).handle(request);
  if (page_result == HandlerResult::replied) add_missing(first_headers, reply);

  // The first handler has run. If the process has ended since, the request must not be tried again from the start.
  return page_result == HandlerResult::not_delivered ? result : page_result;
}

}  // namespace reeve::containers
