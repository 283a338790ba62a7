#include "server/containers/web/admission.hpp"

#include <string>
#include <utility>

#include "server/containers/web/file_reply.hpp"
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

/// Returns false if it has answered the request. A forbidden request goes on only to its error page.
bool check_access(WebRequest& request, SignIn sign_in) {
  const Decision decision = decide_access(request);
  if (decision == Decision::allowed) return true;
  if (decision == Decision::forbidden && request.turn_to_error_servlet(403)) return true;

  if (decision != Decision::needs_login) {
    request.answer(403, decision == Decision::needs_tls ? "this path needs TLS" : "");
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
    const std::string location = folder_location(request.head());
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

void submit(WebRequest& request) {
  const WebModule::Target& target = request.target();
  // The scheduler learns the cost of each servlet apart, and of a module's files together.
  request.task().component = target.found_servlet();
  if (target.file != nullptr) request.task().component = &request.module();
  request.task().submit_to(request.module().binding_of(target)->executor());
}

class SubmitAfterBody final : public http::BodyReader {
 public:
  explicit SubmitAfterBody(std::shared_ptr<WebRequest> request) : request_(std::move(request)) {}

  void body_ended() override {
    try {
      submit(*request_);
    } catch (const std::bad_alloc&) {
      // The request answers with a 500 when this reader lets go of it.
    }
  }

  void body_failed(const http::Rejection& rejection) noexcept override {
    if (rejection.status == 503) {
      request_->refuse(rejection.status, "request-bodies", rejection.reason);
    } else {
      request_->answer(rejection.status, rejection.reason);
    }
  }

 private:
  const std::shared_ptr<WebRequest> request_;
};

}  // namespace

void admit(const std::shared_ptr<WebRequest>& request, SignIn sign_in) {
  if (!check_access(*request, sign_in) || !check_target(*request)) return;
  if (request->exchange().has_unread_body()) {
    request->move_to(WebRequest::State::reading_body);
    request->exchange().read_body(std::make_shared<SubmitAfterBody>(request));
  } else {
    submit(*request);
  }
}

void wait_for_restart(const std::shared_ptr<WebRequest>& request) {
  request->move_to(WebRequest::State::waiting_for_restart);
  request->module().context().restart_queue.wait([request] {
    const WebModule* crashed = &request->module();
    request->move_to(WebRequest::State::admitting);
    if (request->find_route() == WebRequest::Route::found && &request->module() != crashed) {
      admit(request);
    } else {
      request->refuse(503, "crashed", "the application has crashed");
    }
  });
}

}  // namespace reeve::containers
