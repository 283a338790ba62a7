#include "server/containers/web/admission.hpp"

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include <boost/url/authority_view.hpp>
#include <boost/url/encode.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>
#include <fmt/format.h>

#include "server/containers/web/body_reading.hpp"
#include "server/containers/web/cors.hpp"
#include "server/containers/web/file_reply.hpp"
#include "server/containers/web/open/socket_handshake.hpp"
#include "server/containers/web/share_key.hpp"
#include "server/containers/web/sign_in.hpp"
#include "server/containers/web/web_request.hpp"

namespace reeve::containers {
namespace {

using Decision = AccessRules::Decision;

/// The request's path with `suffix` added, and its query, as they are written in a Location header.
std::string path_and_query(const http::Request& head, std::string_view suffix) {
  const std::string path = boost::urls::encode(head.path, boost::urls::unreserved_chars + '/');
  return fmt::format("{}{}{}{}", path, suffix, head.query.empty() ? "" : "?", head.query);
}

/// A welcome file is guarded by its own path's constraints as well as by its folder's.
Decision decide_access(const WebRequest& request) {
  const auto decide_for = [&request](std::string_view path) {
    return request.module().access_rules().decide(request.head().method, path, request.caller().get(),
                                                  request.origin().is_secure);
  };
  const Decision decision = decide_for(request.path_in_module());
  const std::string_view substitute_path = request.target().substitute_path;
  return decision == Decision::allowed && !substitute_path.empty() ? decide_for(substitute_path) : decision;
}

/// Answers 403 if there is no address to redirect to. Behind a proxy, only the proxy knows where clients reach TLS.
void redirect_to_tls(WebRequest& request) {
  constexpr std::uint16_t default_https_port = 443;
  const http::Request& head = request.head();
  const std::optional<std::uint16_t> port = request.settings().tls_port;
  const auto authority = boost::urls::parse_authority(head.header("Host").value_or(""));
  if (!port || request.origin().is_proxied || !authority || authority->encoded_host().empty()) {
    request.answer(403, "this path needs TLS");
    return;
  }
  const std::string location =
      fmt::format("https://{}{}{}", std::string_view{authority->encoded_host()},
                  *port == default_https_port ? "" : fmt::format(":{}", *port), path_and_query(head, ""));
  // After a 302, a client repeats a POST as a GET.
  request.answer(is_read_method(head.method) ? 302 : 307, {}, http::Header{"Location", location});
}

/// Returns false if it has answered the request. A forbidden request goes on only to its error page.
bool check_access(WebRequest& request, SignIn sign_in) {
  const Decision decision = decide_access(request);
  if (decision == Decision::allowed) return true;
  if (decision == Decision::forbidden && request.turn_to_error_servlet(403)) return true;

  if (decision == Decision::needs_tls) {
    redirect_to_tls(request);
  } else if (decision == Decision::forbidden) {
    request.answer(403);
  } else if (sign_in == SignIn::unchecked) {
    request.refuse(request.settings().overload_status, "sign-ins", "too many sign-ins are waiting");
  } else {
    const std::string challenge = challenge_of(request.module());
    request.answer(401, {}, http::Header{"WWW-Authenticate", challenge});
  }
  return false;
}

/// Returns false if it has answered the request.
bool check_target(WebRequest& request) {
  const WebModule::Target& target = request.target();
  if (const Servlet* servlet = target.found_servlet()) return !servlet->is_websocket() || check_handshake(request);
  if (target.has_handler() || !request.module().filters_for(request.path_in_module(), target, false).empty())
    return true;
  set_reply_without_handler(request);
  if (request.reply().status == 404 && request.turn_to_error_servlet(404)) return true;
  request.finish_after(HandlerResult::replied);
  return false;
}

/// Charges the request to its version's accounts. Returns false if it has refused the request instead.
bool enter_version(WebRequest& request) {
  const ApplicationContext& version = request.module().context();
  if (const auto lacking = request.exchange().charge_to(version.http_accounts)) {
    request.refuse(*lacking);
  } else if (version.state.in_admin_mode()) {
    refuse_for_admin_mode(request);
  } else {
    return true;
  }
  return false;
}

/// The request is routed afresh, perhaps to a newer version. That version then checks for itself who the caller is.
void submit_after_body(const std::shared_ptr<WebRequest>& request, SignIn sign_in, const accounts::OwnerRef& version) {
  if (!route(*request)) return;
  if (request->module().context().owner == version) {
    check_and_submit(request, sign_in);
  } else {
    sign_in_and_submit(request);
  }
}

/// Returns false if it has answered a preflight. That needs no credentials, and no running application.
bool apply_cors(WebRequest& request) {
  const descriptors::Cors* cors = request.cors();
  request.reply().cors_headers.clear();
  if (cors == nullptr) return true;
  const bool is_allowed = set_cors_headers(*cors, request.head(), request.reply());
  if (!is_preflight(request.head())) return true;
  request.answer(is_allowed ? 204 : 403, is_allowed ? "" : "that origin, method or header is not allowed");
  return false;
}

}  // namespace

bool route(WebRequest& request) {
  const WebRequest::RouteResult result = request.find_route();
  if (!apply_cors(request)) return false;
  switch (result) {
    case WebRequest::RouteResult::found: return enter_version(request);
    case WebRequest::RouteResult::stopped:
      request.refuse(503, "stopped", scheduler::describe(threads::Refusal::stopped));
      return false;
    case WebRequest::RouteResult::unknown: break;
  }
  // "OPTIONS *" asks about the server, which exists even if no application is at its root.
  request.answer(request.head().target == "*" ? 200 : 404);
  return false;
}

void refuse_for_admin_mode(WebRequest& request) {
  request.refuse(503, "admin-mode", "the application is in admin mode until stuck threads return");
}

void check_and_submit(const std::shared_ptr<WebRequest>& request, SignIn sign_in) {
  // A user who is refused, or whose request waits for long, is still active.
  request->module().sessions().try_touch(request->head());
  if (!check_access(*request, sign_in) || !check_target(*request) || !check_body_size(*request)) return;

  // The scheduler learns the cost of each servlet apart, and of a module's files together.
  RequestTask& task = request->task();
  const Servlet* servlet = request->target().found_servlet();
  task.component = servlet != nullptr ? static_cast<const void*>(servlet) : &request->module();
  task.component_name = servlet != nullptr ? std::string_view{servlet->descriptor.name} : "(files)";

  threads::Executor& executor = request->module().binding_of(request->target())->executor();
  set_share_key(*request, executor);
  if (!request->exchange().has_unread_body()) {
    task.submit_to(executor);
  } else if (!task.refuse_if_full(executor)) {
    read_body(request, std::bind_front(submit_after_body, request, sign_in, request->module().context().owner));
  }
}

void set_reply_without_handler(WebRequest& request) {
  const WebModule::Target& target = request.target();
  Reply& reply = request.reply();
  reply.body = {};
  if (target.lacks_slash) {
    reply.status = 302;
    reply.headers = {{"Location", reply.keep(path_and_query(request.head(), "/"))}};
  } else if (!target.allowed_methods.empty()) {
    const bool is_answered =
        request.head().method == "OPTIONS" && target.allowed_methods.find("OPTIONS") != std::string::npos;
    reply.status = is_answered ? 204 : 405;
    reply.headers = {{"Allow", reply.keep(target.allowed_methods)}};
  } else {
    reply.status = 404;
    reply.headers.clear();
  }
}

void submit_after_restart(const std::shared_ptr<WebRequest>& request) {
  const WebModule* crashed = &request->module();
  request->move_to(WebRequest::State::admitting);
  if (request->find_route() == WebRequest::RouteResult::found && &request->module() != crashed) {
    if (enter_version(*request)) sign_in_and_submit(request);
  } else {
    request->refuse(503, "crashed", "the application has crashed");
  }
}

}  // namespace reeve::containers
