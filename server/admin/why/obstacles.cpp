#include "server/admin/why/obstacles.hpp"

#include <utility>

#include "server/admin/why/application_answers.hpp"
#include "server/admin/why/executor_answers.hpp"
#include "server/admin/why/resource_answers.hpp"

namespace reeve::admin {

void Obstacles::add(std::optional<Answer> answer) {
  if (answer) found_.push_back(std::move(*answer));
}

void Obstacles::add_for_server() {
  if (situation_.state == domain::DomainState::running) return;
  std::vector<std::string> starting;
  for (const deployment::Deployed& application : situation_.applications.all()) {
    if (application.activity && !application.running) starting.push_back(application.manifest.name);
  }
  add(server_state_answer(situation_.state, starting));
}

void Obstacles::add_for_sign_ins() { add(sign_in_answer(situation_.sign_ins)); }

void Obstacles::add_for_version(const accounts::Owner& owner) {
  if (const auto application = situation_.applications.find(owner.application)) {
    add(application_state_answer(owner.application, application->state(), application->reason()));
  }
  for (const accounts::Statement& statement : situation_.shared_resources) {
    // A full data source is exhausted for every application, but holds back only those that use it.
    if (!statement.resource.name.starts_with("data-source/")) add(exhausted_account_answer(statement, owner));
  }
}

void Obstacles::add_for_executor(const threads::Executor& executor) {
  add(stuck_threads_answer(executor, threads_.of(executor)));
}

}  // namespace reeve::admin
