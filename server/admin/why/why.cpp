#include <algorithm>
#include <stdexcept>

#include <reeve/detail/http_text.hpp>

#include "descriptors/explain.hpp"
#include "descriptors/spelling.hpp"
#include "descriptors/text.hpp"
#include "server/admin/reports/reports.hpp"
#include "server/admin/why/answer.hpp"

namespace reeve::admin {
namespace {

using Answers = std::vector<Answer>;

/// Why an application serves nothing, if it does not.
std::optional<Answer> out_of_service(domain::RunningDomain& domain, const std::string& name) {
  const deployment::Deployed deployed = domain.life_cycle().table().find(name).value_or(deployment::Deployed{});
  using State = deployment::ApplicationState;
  const State state = deployed.state();
  const bool in_admin_mode =
      state == State::admin || (state == State::running && domain.runtime().web_router.in_admin_state());
  if (state == State::running && !in_admin_mode) return std::nullopt;
  if (state == State::restarting) {
    return Answer{.kind = "application",
                  .name = name,
                  .application = name,
                  .subject = "application " + name,
                  .limit = "restarting",
                  .reason = fmt::format("Requests wait for it to be restarted: {}.", deployed.reason()),
                  .remedy = "the log has the stack"};
  }
  return Answer{
      .kind = "application",
      .name = name,
      .application = name,
      .subject = "application " + name,
      .limit = in_admin_mode ? "admin-mode" : "stopped",
      .reason = in_admin_mode ? "Requests are refused: stuck threads have put it in admin mode."
                              : fmt::format("Requests are refused: it is {}.", to_string(state)),
      .remedy = in_admin_mode ? "find what they wait for with 'reeve threads --stuck'" : "reeve start " + name};
}

/// The path of a URL as an operator would paste it.
std::string path_in(std::string_view url) {
  if (!url.starts_with('/')) url.remove_prefix(std::min(url.size(), url.find('/', url.find("://") + 3)));
  std::string path;
  for (const char character : url.substr(0, url.find_first_of("?#")))
    path += character == '+' ? "%2B" : std::string{character};
  return path.empty() ? "/" : http_text::form_decode(path);
}

Answer answer_for_path(domain::RunningDomain& domain, const std::string& path) {
  const auto [module, pass, stopped] = domain.runtime().web_router.routes().enter_by_prefix(path);
  if (module == nullptr && stopped.empty()) {
    throw std::runtime_error{
        fmt::format("no application has a context root that {} is under", descriptors::quote(path))};
  }
  if (auto answer = out_of_service(domain, module != nullptr ? module->context().application : stopped)) return *answer;
  const auto target = module != nullptr ? module->find(path) : containers::WebModule::Target{};
  const containers::Binding* binding = module != nullptr ? module->binding_of(target) : nullptr;
  if (binding == nullptr)
    throw std::runtime_error{"no servlet answers at " + descriptors::quote(path) + ", and no file"};

  const containers::Servlet* servlet = target.found_servlet();
  const auto& executors = static_cast<const deployment::Executors&>(module->context().dispatcher);
  const threads::Executor* executor = &binding->executor();
  const auto instances = executors.list();
  const auto instance = std::ranges::find(instances, executor, [](const auto& each) { return each.executor.get(); });
  Answer answer = answer_for(*instance, domain.runtime().limits);
  answer.subject = fmt::format("{} is {} of {}, under {}", path,
                               servlet != nullptr ? "servlet " + servlet->descriptor.name : "a static file",
                               answer.application, answer.subject);
  return answer;
}

bool has_constraint(const deployment::ExecutorInfo& instance, const std::string& name) {
  if (!instance.work_manager) return false;
  const auto is_it = [&name](const auto& constraint) { return constraint && constraint->id.name == name; };
  return is_it(instance.work_manager->min_threads) || is_it(instance.work_manager->max_threads) ||
         is_it(instance.work_manager->capacity);
}

/// `name` may be a work manager's or a pool's, APPLICATION/NAME, or for several an application's or a constraint's.
void add_executors(domain::RunningDomain& domain, const std::string& name, Answers& answers,
                   descriptors::Nearest& nearest) {
  const auto add_from = [&](const deployment::Executors& executors) {
    for (const deployment::ExecutorInfo& instance : executors.list()) {
      const std::string& own = instance.executor->name();
      const std::string& application = instance.executor->application();
      nearest.consider(own);
      if (name != own && name != application && name != application + "/" + own && !has_constraint(instance, name))
        continue;
      Answer& answer = answers.emplace_back(answer_for(instance, domain.runtime().limits));
      answer.subject = fmt::format("{}, under {}", application.empty() ? "the server" : application, answer.subject);
    }
  };
  for (const deployment::VersionRef& version : domain.life_cycle().table().versions()) add_from(version->executors());
  add_from(domain.runtime().own_executors);
  if (!answers.empty()) return;

  const auto resolution = domain.runtime().own_executors.resolution();
  for (const auto& manager : resolution->work_managers()) nearest.consider(manager.id.name);
  for (const auto& pool : resolution->thread_pools()) nearest.consider(pool.name);
  if (const descriptors::Dispatch found = resolution->find("", name); !found.missing) {
    answers.push_back(
        {.kind = found.pool != nullptr ? "pool" : "work-manager",
         .name = name,
         .location = found.location(),
         .subject =
             fmt::format("{}: {}", name, found.pool != nullptr ? describe(*found.pool) : describe(*found.work_manager)),
         .reason = "No running application uses it."});
  }
}

void add_resources(domain::RunningDomain& domain, const std::string& name, Answers& answers,
                   descriptors::Nearest& nearest) {
  const std::string key = descriptors::jndi_key(name);
  const auto is_meant = [&](const auto& status) {
    nearest.consider(status.name);
    return status.name == name || std::ranges::count(status.jndi_names, key, descriptors::jndi_key) > 0;
  };
  for (const auto& source : domain.runtime().data_sources.status()) {
    if (is_meant(source)) answers.push_back(answer_for(source));
  }
  for (const auto& destination : domain.runtime().broker.status()) {
    if (!is_meant(destination)) continue;
    const std::size_t before = answers.size();
    for (const deployment::VersionRef& version : domain.life_cycle().table().versions()) {
      for (const auto& consumer : version->application().consumers()) {
        if (consumer.destination == destination.name) answers.push_back(answer_for(destination, &consumer));
      }
    }
    if (answers.size() == before) answers.push_back(answer_for(destination, nullptr));
  }
}

json::object answer_json(const Answer& answer) {
  const auto holder_json = [](const scheduler::Holder& holder) {
    return json::object{
        {"application", holder.application}, {"work_manager", holder.work_manager}, {"count", holder.count}};
  };
  return {{"kind", answer.kind},
          {"name", answer.name},
          {"application", answer.application},
          {"file", answer.location.file()},
          {"line", answer.location.line()},
          {"subject", answer.subject},
          {"limit", answer.limit},
          {"constraint", answer.constraint},
          {"reason", answer.reason},
          {"holders", array_of(answer.holders, holder_json)},
          {"remedy", answer.remedy}};
}

}  // namespace

json::array why_report(domain::RunningDomain& domain, const std::string& target) {
  Answers answers;
  descriptors::Nearest nearest{target};
  if (target.starts_with('/') || target.starts_with("http://") || target.starts_with("https://")) {
    answers.push_back(answer_for_path(domain, path_in(target)));
  } else if (!target.empty()) {
    const auto idle = domain.life_cycle().table().find(target) ? out_of_service(domain, target) : std::nullopt;
    add_executors(domain, target, answers, nearest);
    if (idle) answers.insert(answers.begin(), *idle);
    add_resources(domain, target, answers, nearest);
  }
  if (answers.empty()) {
    throw std::runtime_error{fmt::format(
        "{} is not a path, an application, a work manager, a constraint in use, a pool, a queue or a data source; {}",
        descriptors::quote(target), nearest.suggestion())};
  }
  return array_of(answers, answer_json);
}

}  // namespace reeve::admin
