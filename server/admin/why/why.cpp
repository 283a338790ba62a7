#include "server/admin/why/why.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include <fmt/format.h>

#include "descriptors/explain.hpp"
#include "descriptors/model/named_list.hpp"
#include "descriptors/spelling.hpp"
#include "descriptors/text.hpp"
#include "server/admin/why/executor_answers.hpp"
#include "server/admin/why/obstacles.hpp"
#include "server/admin/why/resource_answers.hpp"
#include "server/admin/why/timer_answer.hpp"
#include "server/admin/why/web_question.hpp"
#include "server/containers/beans/session_bean.hpp"

namespace reeve::admin {
namespace {

bool has_constraint(const deployment::ExecutorInfo& info, const std::string& name) {
  if (!info.work_manager) return false;
  const auto is_it = [&name](const auto& constraint) { return constraint && constraint->id.name == name; };
  return is_it(info.work_manager->min_threads) || is_it(info.work_manager->max_threads) ||
         is_it(info.work_manager->capacity);
}

bool has_work(const threads::Executor& executor) {
  const threads::ExecutorCounters counters = executor.counters();
  return counters.pending + counters.executing + counters.deferred > 0;
}

accounts::Owner account_owner(const deployment::Version& version) { return {version.name(), version.number()}; }

/// `executor` is one that a dispatch policy of the version leads to, or else the version's own for sign-ins.
deployment::ExecutorInfo info_of(const containers::ApplicationContext& context, const threads::Executor& executor) {
  for (const auto& info : static_cast<const deployment::Executors&>(context.dispatcher).list()) {
    if (info.executor.get() == &executor) return info;
  }
  return {.executor = context.sign_ins};
}

/// One question. Each add_ function adds the answers for one kind of thing that the target may name.
class Question {
 public:
  Question(const Situation& situation, const std::string& target)
      : situation_(situation), target_(target), nearest_(target), obstacles_(situation) {}

  Answers answer() {
    // A route's name, such as "GET /documents/{id}", looks like a method and a path, but lacks the context root.
    if (const auto question = read_web_question(target_)) {
      if (!question->method.empty()) add_routes_of_that_name();
      if (own_.empty()) add_path(*question);
    } else if (!target_.empty()) {
      add_application();
      add_executors();
      add_data_sources();
      add_destinations();
      add_bean();
      add_timers();
      add_shared_resources();
    }
    if (own_.empty() && obstacles_.found().empty()) {
      throw std::runtime_error{
          fmt::format("{} is not a path, an application, a work manager, a constraint in use, a pool, a queue, a data "
                      "source, a bean, a timer or a shared resource; {}",
                      descriptors::quote(target_), nearest_.suggestion())};
    }
    std::erase_if(own_, [this](const Answer& own) { return own.limit == "stopped" && is_restarting(own.application); });
    return with_obstacles(std::move(own_), obstacles_.found());
  }

 private:
  /// The executors of a crashed version refuse work, but new requests wait for the next version and do not reach them.
  bool is_restarting(const std::string& application) const {
    return std::ranges::any_of(obstacles_.found(), [&application](const Answer& obstacle) {
      return obstacle.limit == "restarting" && obstacle.application == application;
    });
  }

  void add_path(const WebQuestion& question) {
    const std::string& path = question.path;
    const auto [module, pass, stopped] = situation_.context_roots.enter_by_prefix(path);
    const std::string application = module != nullptr ? module->context().application : stopped;
    obstacles_.add_for_server();
    if (module == nullptr) {
      obstacles_.add_for_version({application.empty() ? starting_application_at(path) : application});
      if (!obstacles_.found().empty()) return;
      throw std::runtime_error{fmt::format("{} is being switched to another version: ask again", application)};
    }
    for (const WebHandler& handler : handlers_for(*module, question)) {
      add_handler(*module, handler, fmt::format("{} is {}", path, handler.description));
    }
  }

  void add_routes_of_that_name() {
    for (const deployment::Deployed& application : situation_.applications.all()) {
      if (!application.descriptor) continue;
      for (const descriptors::Module& declared : application.descriptor->modules) {
        if (!declared.web) continue;
        const auto entry = situation_.context_roots.enter(declared.context_root.value);
        if (entry.target == nullptr || entry.target->context().application != application.manifest.name) continue;
        for (const containers::Servlet& route : entry.target->servlets()) {
          if (route.descriptor.name != target_) continue;
          const WebHandler handler = handler_of(*entry.target, route);
          obstacles_.add_for_server();
          add_handler(*entry.target, handler, handler.description);
        }
      }
    }
  }

  void add_handler(const containers::WebModule& module, const WebHandler& handler, const std::string& whose_work) {
    const containers::ApplicationContext& context = module.context();
    obstacles_.add_for_version({context.application, context.version});
    obstacles_.add_for_sign_ins();
    if (module.authenticator() != nullptr || module.token_check() != nullptr) {
      obstacles_.add_for_authentication(info_of(context, module.sign_in_executor()));
    }
    add_executor(info_of(context, handler.binding->executor()), whose_work, handler.component);
  }

  /// An application gets its context roots only when its first start has ended.
  std::string starting_application_at(const std::string& path) const {
    for (const deployment::VersionRef& version : situation_.versions) {
      const auto deployed = situation_.applications.find(version->name());
      if (!deployed || deployed->running) continue;
      for (const descriptors::Module& module : version->application().descriptor().modules) {
        if (module.web && (path + "/").starts_with(module.context_root.value + "/")) return version->name();
      }
    }
    throw std::runtime_error{
        fmt::format("no application has a context root that {} is under", descriptors::quote(path))};
  }

  /// Its executors are added by add_executors().
  void add_application() {
    for (const deployment::Deployed& application : situation_.applications.all()) {
      nearest_.consider(application.manifest.name);
      if (application.manifest.name != target_) continue;
      obstacles_.add_for_server();
      obstacles_.add_for_sign_ins();
      obstacles_.add_for_version({target_, application.running ? application.running->number() : 0});
    }
  }

  /// The target may be NAME or APPLICATION/NAME. An application's or a constraint's name stands for several executors.
  void add_executors() {
    const std::size_t before = own_.size();
    // Executors that take new work come first. The others are listed only while they finish what they have.
    for (const bool takes_new_work : {true, false}) {
      for (const deployment::VersionRef& version : situation_.versions) {
        const bool is_draining = version->wait_until_retired({});
        for (const deployment::ExecutorInfo& info : version->executors().list()) {
          if ((info.in_use && !is_draining) != takes_new_work || !is_asked_for(info)) continue;
          if (takes_new_work) {
            add_executor(info, version->name());
            obstacles_.add_for_server();
            obstacles_.add_for_version(account_owner(*version));
          } else if (has_work(*info.executor)) {
            add_executor(info, fmt::format("the remaining work of {} version {}", version->name(), version->number()));
          }
        }
      }
    }
    for (const deployment::ExecutorInfo& info : situation_.own_executors.list()) {
      if (is_asked_for(info) && (info.in_use || has_work(*info.executor))) add_executor(info, "the server");
    }
    const deployment::ExecutorInfo background{.executor = situation_.background};
    if (is_asked_for(background)) add_executor(background, "the server");
    if (own_.size() == before) add_unused_declaration();
  }

  bool is_asked_for(const deployment::ExecutorInfo& info) {
    const std::string& name = info.executor->name();
    const std::string& application = info.executor->application();
    nearest_.consider(name);
    return target_ == name || target_ == application || target_ == application + "/" + name ||
           has_constraint(info, target_);
  }

  void add_executor(const deployment::ExecutorInfo& info, const std::string& whose_work,
                    const void* component = nullptr) {
    Answer& answer = own_.emplace_back(executor_answer(info, component));
    answer.subject = fmt::format("{}, under {}", whose_work, answer.subject);
    obstacles_.add_for_executor(*info.executor);
  }

  void add_unused_declaration() {
    const auto resolution = situation_.own_executors.resolution();
    for (const auto& manager : resolution->work_managers()) nearest_.consider(manager.id.name);
    for (const auto& pool : resolution->thread_pools()) nearest_.consider(pool.name);
    const descriptors::Dispatch found = resolution->find("", target_);
    if (found.missing) return;
    const std::string settings = found.pool != nullptr ? describe(*found.pool) : describe(*found.work_manager);
    own_.push_back({.kind = found.pool != nullptr ? "pool" : "work-manager",
                    .name = target_,
                    .location = found.location(),
                    .subject = fmt::format("{}: {}", target_, settings),
                    .reason = "No running application uses it."});
  }

  /// The name of the resource that the target means, if any.
  template <typename Status>
  std::optional<std::string> meant_among(const std::vector<Status>& resources) {
    descriptors::NamedList<Status> list;
    for (const Status& each : resources) {
      nearest_.consider(each.name);
      list.push_back(each);
    }
    const Status* found = list.by_any_name(target_);
    return found != nullptr ? std::optional{found->name} : std::nullopt;
  }

  void add_data_sources() {
    const auto meant = meant_among(situation_.data_sources);
    for (const resources::DataSourceStatus& source : situation_.data_sources) {
      if (source.name == meant) own_.push_back(data_source_answer(source));
    }
  }

  void add_destinations() {
    const auto meant = meant_among(situation_.destinations);
    for (const resources::DestinationStatus& destination : situation_.destinations) {
      if (destination.name != meant) continue;
      const std::size_t before = own_.size();
      for (const deployment::VersionRef& version : situation_.versions) {
        for (const containers::ConsumerReport& consumer : version->application().consumers()) {
          // The consumer of a version that has been replaced is paused for good, and holds nothing back.
          const bool is_replaced = own_.size() > before && consumer.status.paused && version->wait_until_retired({});
          if (consumer.destination == destination.name && !is_replaced) add_consumer(destination, consumer, *version);
        }
      }
      if (own_.size() > before) continue;
      const std::vector<std::string> awaited = obstacles_.add_for_declared_consumers(destination);
      own_.push_back(queue_answer(destination, nullptr, awaited));
    }
  }

  void add_consumer(const resources::DestinationStatus& destination, const containers::ConsumerReport& consumer,
                    deployment::Version& version) {
    own_.push_back(queue_answer(destination, &consumer));
    obstacles_.add_for_version(account_owner(version));
    for (const deployment::ExecutorInfo& info : version.executors().list()) {
      if (info.in_use && info.executor->name() == consumer.work_manager) obstacles_.add_for_executor(*info.executor);
    }
  }

  /// The target may be the bean's JNDI name, or APPLICATION/EJB-NAME.
  void add_bean() {
    const auto [bean, pass, stopped] = situation_.beans.enter(target_);
    if (!stopped.empty()) obstacles_.add_for_version({stopped});
    if (bean == nullptr) return;
    const containers::ApplicationContext& context = bean->module().context();
    const std::string what = fmt::format("bean {} of {}", bean->descriptor().name, context.application);
    obstacles_.add_for_version({context.application, context.version});
    obstacles_.add_for_bean(bean->descriptor().name);
    if (bean->policy() != nullptr) {
      add_executor(info_of(context, bean->policy()->executor()), what);
      return;
    }
    own_.push_back({.kind = "bean",
                    .name = bean->descriptor().name,
                    .application = context.application,
                    .subject = what + ", which runs on its caller's thread",
                    .reason = std::string{nothing_holds_it_back}});
  }

  /// The target may be a timer's name, or APPLICATION/NAME.
  void add_timers() {
    for (const deployment::VersionRef& version : situation_.versions) {
      if (version->wait_until_retired({})) continue;
      for (const containers::TimerReport& timer : version->application().timers().report(0).timers) {
        nearest_.consider(timer.name);
        if (target_ != timer.name && target_ != version->name() + "/" + timer.name) continue;
        own_.push_back(timer_answer(version->name(), timer));
        obstacles_.add_for_version(account_owner(*version));
        for (const deployment::ExecutorInfo& info : version->executors().list()) {
          if (info.in_use && info.executor->name() == timer.work_manager) add_executor(info, "timer " + timer.name);
        }
      }
    }
  }

  void add_shared_resources() {
    for (const accounts::Statement& statement : situation_.shared_resources) {
      nearest_.consider(statement.resource.name);
      if (statement.resource.name == target_) own_.push_back(shared_resource_answer(statement));
    }
  }

  const Situation& situation_;
  const std::string& target_;
  descriptors::Nearest nearest_;  ///< of all the names that were passed over, for a suggestion
  Answers own_;
  Obstacles obstacles_;
};

}  // namespace

Answers why(const Situation& situation, const std::string& target) { return Question{situation, target}.answer(); }

}  // namespace reeve::admin
