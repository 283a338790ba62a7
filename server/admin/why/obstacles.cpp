#include "server/admin/why/obstacles.hpp"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include <fmt/format.h>

#include "descriptors/text.hpp"
#include "server/admin/why/application_answers.hpp"
#include "server/admin/why/executor_answers.hpp"
#include "server/admin/why/resource_answers.hpp"
#include "server/admin/why/wait_answers.hpp"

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

void Obstacles::add_for_authentication(const deployment::ExecutorInfo& info) {
  Answer answer = executor_answer(info);
  answer.subject =
      fmt::format("the authentication of the requests of {}, under {}", answer.application, answer.subject);
  // The request's own work manager says so if the CPUs would hold it back.
  if (!answer.is_clear() && (answer.limit != "cpus" || info.executor->counters().pending > 0)) add(std::move(answer));
  add_for_executor(*info.executor);
}

void Obstacles::add_for_version(const accounts::Owner& owner) {
  if (!versions_seen_.insert(owner).second) return;
  if (const auto application = situation_.applications.find(owner.application)) {
    add(application_state_answer(owner.application, application->state(), application->reason()));
  }
  for (const accounts::Statement& statement : situation_.shared_resources) {
    // A name such as "data-source/Db" is that of one data source or named pool. It holds back only the work that uses
    // it, and its own answer covers that.
    if (statement.resource.name.find('/') == std::string::npos) add(exhausted_account_answer(statement, owner));
  }
  for (const resources::DataSourceStatus& source : situation_.data_sources) add(data_source_obstacle(source, owner));
}

void Obstacles::add_for_executor(const threads::Executor& executor) {
  if (!executors_seen_.insert(&executor).second) return;
  add(stuck_threads_answer(executor, threads_.of(executor)));
  std::vector<const threads::TaskSnapshot*> tasks;
  for (const threads::ThreadSnapshot& thread : situation_.threads) {
    const bool runs_its_task = thread.task.executor == &executor ||
                               std::ranges::count(thread.nested, &executor, &threads::TaskSnapshot::executor) > 0;
    if (runs_its_task) tasks.push_back(&thread.innermost());
  }
  add_waits(tasks);
}

void Obstacles::add_for_bean(const std::string& name) {
  std::vector<const threads::TaskSnapshot*> tasks;
  for (const threads::ThreadSnapshot& thread : situation_.threads) {
    const auto& wait = thread.innermost().wait;
    if (wait && wait->kind == threads::WaitKind::bean_instance && wait->name == name)
      tasks.push_back(&thread.innermost());
  }
  add_waits(tasks);
}

std::vector<std::string> Obstacles::add_for_declared_consumers(const resources::DestinationStatus& destination) {
  const auto consumes_it = [&destination](const descriptors::Bean& bean) {
    if (!bean.messages.destination) return false;
    const std::string key = descriptors::jndi_key(bean.messages.destination->value);
    return key == descriptors::jndi_key(destination.name) ||
           std::ranges::count(destination.jndi_names, key, descriptors::jndi_key) > 0;
  };
  const auto has_bean = [&](const descriptors::Module& module) {
    return std::ranges::any_of(module.beans, consumes_it);
  };
  std::vector<std::string> being_started;
  for (const deployment::Deployed& application : situation_.applications.all()) {
    const std::string& name = application.manifest.name;
    const bool is_restarting = application.state() == deployment::ApplicationState::restarting;
    const bool is_declared = application.descriptor && std::ranges::any_of(application.descriptor->modules, has_bean);
    if (!is_declared && !(is_restarting && destination.consumed_by.contains(name))) continue;
    add_for_version({name});
    if (is_restarting || application.state() == deployment::ApplicationState::starting) being_started.push_back(name);
  }
  return being_started;
}

void Obstacles::add_waits(const std::vector<const threads::TaskSnapshot*>& tasks) {
  std::map<std::tuple<std::string, threads::WaitKind, std::string>, std::size_t> counts;
  for (const threads::TaskSnapshot* task : tasks) {
    if (!task->wait) continue;
    if (task->wait->kind == threads::WaitKind::work) {
      add_awaited_executor(task->wait->executor, task->application);
    } else {
      ++counts[{task->application, task->wait->kind, task->wait->name}];
    }
  }
  for (const auto& [key, count] : counts) {
    const auto& [application, kind, name] = key;
    add(wait_answer({kind, name}, application, count));
  }
}

/// To wait for work is normal. It is an obstacle only if that work is itself held back.
void Obstacles::add_awaited_executor(const threads::Executor* executor, const std::string& waiting_application) {
  if (executors_seen_.contains(executor)) return;
  for (const deployment::VersionRef& version : situation_.versions) {
    for (const deployment::ExecutorInfo& info : version->executors().list()) {
      if (info.executor.get() != executor) continue;
      Answer answer = executor_answer(info);
      answer.subject = fmt::format("the running work of {} waits for work of {}, under {}", waiting_application,
                                   version->name(), answer.subject);
      if (!answer.is_clear() && executor->counters().pending > 0) add(std::move(answer));
      add_for_version({version->name(), version->number()});
      add_for_executor(*executor);
    }
  }
  executors_seen_.insert(executor);
}

}  // namespace reeve::admin
