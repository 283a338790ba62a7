#include "server/admin/why/application_answers.hpp"

#include <fmt/format.h>

#include "descriptors/text.hpp"

namespace reeve::admin {
namespace {

void refer_to_stuck_threads(Answer& answer) {
  answer.remedy = "find what they wait for with 'reeve threads --stuck'";
  answer.action = RemedyAction{"threads"};
}

void refer_to_start(Answer& answer, const std::string& application) {
  answer.remedy =
      fmt::format("'reeve threads --stacks' shows where it is, and 'reeve stop {} --force' ends it", application);
  answer.action = RemedyAction{"threads"};
}

}  // namespace

std::optional<Answer> application_state_answer(const std::string& name, deployment::ApplicationState state,
                                               const std::string& reason) {
  using enum deployment::ApplicationState;
  Answer answer{.kind = "application", .name = name, .application = name, .subject = "application " + name};
  switch (state) {
    case running: return std::nullopt;
    case deployment::ApplicationState::admin:
      answer.limit = "admin-mode";
      answer.reason = "Requests are refused: stuck threads have put it in admin mode.";
      refer_to_stuck_threads(answer);
      break;
    case restarting:
      answer.limit = "restarting";
      answer.reason = fmt::format("Requests wait for it to be restarted: {}.", reason);
      answer.remedy = "the log has the stack";
      break;
    case deploying:
    case redeploying:
    case rolling_back:
    case starting:
    case reloading:
      answer.limit = "starting";
      answer.reason = fmt::format("Requests are not served: it is {}, and its start has not ended.", to_string(state));
      refer_to_start(answer, name);
      break;
    case stopped:
    case failed:
    case undeployed:
    case undeploying:
    case stopping:
      answer.limit = "stopped";
      answer.reason =
          fmt::format("Requests are refused: it is {}{}{}.", to_string(state), reason.empty() ? "" : ": ", reason);
      if (state == undeployed || state == undeploying) break;
      answer.remedy = "reeve start " + name;
      answer.action = RemedyAction{"start", name};
      break;
  }
  return answer;
}

std::optional<Answer> server_state_answer(domain::DomainState state, const std::vector<std::string>& starting) {
  Answer answer{.kind = "server", .subject = "the server"};
  switch (state) {
    case domain::DomainState::running:
    case domain::DomainState::failed: return std::nullopt;  // a failed server goes on serving
    case domain::DomainState::starting:
      answer.limit = "server-starting";
      answer.reason = "Requests wait: the server accepts none until its applications have started.";
      if (starting.empty()) break;
      answer.reason += fmt::format(" Still starting: {}.", descriptors::join(starting));
      answer.remedy = "'reeve threads --stacks' shows where each start is";
      answer.action = RemedyAction{"threads"};
      break;
    case domain::DomainState::admin:
      answer.limit = "admin-mode";
      answer.reason = "Requests are refused: stuck threads have put the server in admin mode.";
      refer_to_stuck_threads(answer);
      break;
    case domain::DomainState::shutting_down:
      answer.limit = "shutting-down";
      answer.reason = "The server is shutting down, and takes no new connections once its shutdown delay has passed.";
      break;
  }
  return answer;
}

std::optional<Answer> sign_in_answer(const resources::AuthenticatorCounters& sign_ins) {
  if (sign_ins.waiting == 0) return std::nullopt;
  return Answer{
      .kind = "server",
      .subject = "sign-ins",
      .limit = "sign-ins",
      .reason = fmt::format("A request waits if its password has not been checked before: {} are in line to be hashed. "
                            "So far {} were wrong, and {} were refused because the line was full.",
                            sign_ins.waiting, sign_ins.wrong, sign_ins.too_busy),
      .remedy = "find the clients that send wrong passwords: they have status 401 in the access log"};
}

}  // namespace reeve::admin
