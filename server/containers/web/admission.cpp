#include "server/containers/web/admission.hpp"

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include <boost/url/authority_view.hpp>
#include <boost/url/encode.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>
#include <fmt/format.h>

#include "server/containers/web/file_reply.hpp"
#include "server/containers/web/share_key.hpp"
#include "server/containers/web/web_request.hpp"

namespace reeve::containers {
namespace {

using Decision = AccessRules::Decision;

std::string basic_challenge(const std::string& realm) {
  std::string challenge = "Basic realm=\"";
  for (const char character : realm) {
    if (character == '"' || character == '\\') challenge += '\\';
    challenge += http::is_valid_header_value({&character, 1}) ? character : ' ';
  }
  return challenge + R"(", charset="UTF-8")";
}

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
  const Decision decision = decide_for(request.head().path.substr(request.module().context_root().size()));
  const std::string_view welcome_path = request.target().welcome_path;
  return decision == Decision::allowed && !welcome_path.empty() ? decide_for(welcome_path) : decision;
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
    const WebModule& module = request.module();
    const std::string challenge =
        basic_challenge(module.realm().empty() ? module.context().application : module.realm());
    request.answer(401, {}, http::Header{"WWW-Authenticate", challenge});
  }
  return false;
}

/// Returns false if it has answered the request.
bool check_target(WebRequest& request) {
  const WebModule::Target& target = request.target();
  if (target.lacks_slash) {
    const std::string location = path_and_query(request.head(), "/");
    request.answer(302, {}, http::Header{"Location", location});
  } else if (target.file != nullptr && !is_read_method(request.head().method)) {
    request.answer(405, {}, http::Header{"Allow", "GET, HEAD"});
  } else if (request.module().binding_of(target) == nullptr && !request.turn_to_error_servlet(404)) {
    request.answer(404);
  } else {
    return true;
  }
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

/// A slow upload must not keep a version loaded, so the request leaves its route while the body is read. It is then
/// admitted afresh, perhaps to a newer version.
class SubmitAfterBody final : public http::BodyReader {
 public:
  SubmitAfterBody(std::shared_ptr<WebRequest> request, SignIn sign_in)
      : request_(std::move(request)), sign_in_(sign_in) {}

  void body_ended() override {
    try {
      request_->move_to(WebRequest::State::admitting);
      if (route(*request_)) check_and_submit(request_, sign_in_);
    } catch (const std::exception&) {
      // The request answers with a 500 when this reader lets go of it. The HTTP layer must not answer it as well.
    }
  }

  void body_failed(const http::Rejection& rejection) noexcept override {
    if (rejection.lacking) {
      request_->refuse(*rejection.lacking);
    } else {
      request_->answer(rejection.status, rejection.reason);
    }
  }

 private:
  const std::shared_ptr<WebRequest> request_;
  const SignIn sign_in_;
};

}  // namespace

bool route(WebRequest& request) {
  switch (request.find_route()) {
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
  request->module().sessions().touch_in_memory(request->head());
  if (!check_access(*request, sign_in) || !check_target(*request)) return;

  // The scheduler learns the cost of each servlet apart, and of a module's files together.
  RequestTask& task = request->task();
  task.component = request->target().found_servlet();
  if (request->target().file != nullptr) task.component = &request->module();

  threads::Executor& executor = request->module().binding_of(request->target())->executor();
  set_share_key(*request, executor);
  if (!request->exchange().has_unread_body()) {
    task.submit_to(executor);
  } else if (!task.refuse_if_full(executor)) {
    request->leave_route();
    request->move_to(WebRequest::State::reading_body);
    request->exchange().read_body(std::make_shared<SubmitAfterBody>(request, sign_in));
  }
}

void submit_after_restart(const std::shared_ptr<WebRequest>& request) {
  const WebModule* crashed = &request->module();
  request->move_to(WebRequest::State::admitting);
  if (request->find_route() == WebRequest::RouteResult::found && &request->module() != crashed) {
    if (enter_version(*request)) check_and_submit(request);
  } else {
    request->refuse(503, "crashed", "the application has crashed");
  }
}

}  // namespace reeve::containers
