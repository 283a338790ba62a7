#include "server/admin/api/rehearsal_calls.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <optional>
#include <utility>

#include <fmt/format.h>

#include "server/rehearsal/preview.hpp"
#include "server/rehearsal/recording_file.hpp"
#include "server/rehearsal/setup.hpp"

namespace reeve::admin {
namespace {

/// Fills in the module and the dispatch policy that lead to the work manager with this id.
void find_policy(rehearsal::Origin& origin, const std::string& id, const descriptors::Application& application,
                 const descriptors::Resolution& resolution) {
  const auto try_policy = [&](const std::string& module, const std::string& policy) {
    const descriptors::ResolvedWorkManager* found = resolution.find(module, policy).work_manager;
    if (origin.is_declared || found == nullptr || found->id.key() != id) return;
    origin.module = module;
    origin.dispatch_policy = policy;
    origin.is_declared = true;
  };
  // The component's own policy comes first. It may name a work manager that only a rehearsed change defines.
  for (const descriptors::Component& component : resolution.components()) {
    if (component.name == origin.component)
      try_policy(component.module, component.dispatch_policy.value_or(descriptors::Name{}).value);
  }
  for (const descriptors::Module& module : application.modules) {
    if (module.dispatch_policy && !origin.component.empty()) try_policy(module.name, module.dispatch_policy->value);
  }
  for (const descriptors::Module& module : application.modules) try_policy(module.name, origin.work_manager);
}

void add_origins(rehearsal::Recording& recording, const scheduler::TaskLogExcerpt& excerpt,
                 const deployment::ApplicationTable& table, const descriptors::Domain& domain) {
  std::map<std::string, std::pair<std::shared_ptr<const descriptors::Application>, descriptors::Resolution>> deployed;
  for (const deployment::Deployed& each : table.all()) {
    if (!each.descriptor) continue;
    descriptors::Diagnostics problems;
    descriptors::Resolution resolution = each.running ? *each.running->executors().resolution()
                                                      : descriptors::Resolution{*each.descriptor, &domain, problems};
    if (problems.has_errors()) continue;  // it is stopped, and could not start with this domain
    rehearsal::add_application(recording.setup, *each.descriptor, domain);
    deployed.try_emplace(each.manifest.name, each.descriptor, std::move(resolution));
  }
  for (const scheduler::TaskOrigin* known : excerpt.origins) {
    rehearsal::Origin& origin = recording.origins.emplace_back(
        rehearsal::Origin{known->application, known->work_manager, known->component, known->request_class});
    if (const auto found = deployed.find(origin.application); found != deployed.end()) {
      find_policy(origin, known->work_manager_id, *found->second.first, found->second.second);
    }
    if (origin.component.empty()) origin.component = "(work, timers and messages)";
  }
}

std::vector<std::string> unrecorded_work(const domain::Runtime& runtime, const scheduler::PoolStatus& pool) {
  std::vector<std::string> sentences;
  for (const scheduler::WorkManagerStatus& manager : pool.work_managers) {
    const std::uint64_t unfinished = manager.counters.pending + manager.counters.executing;
    if (unfinished == 0 || manager.application.empty()) continue;
    sentences.push_back(fmt::format("{} under {} of {}: they had not ended when the recording did.",
                                    rehearsal::tasks_text(unfinished), manager.name, manager.application));
  }
  for (const auto& named : runtime.limits.pools()) {
    if (named->status().task_count > 0)
      sentences.push_back(fmt::format("All work in the named pool {}.", named->name()));
  }
  return sentences;
}

/// Also returns the position that follows the recording's last task.
std::pair<rehearsal::Recording, std::uint64_t> recent_tasks(domain::RunningDomain& domain, std::uint64_t from) {
  const domain::Runtime& runtime = domain.runtime();
  const deployment::ConfigurationRef configuration = domain.life_cycle().configuration();
  const TimePoint asked_at = Clock::now();
  scheduler::TaskLogExcerpt excerpt = runtime.pool.recent_tasks(from);
  const scheduler::PoolStatus pool = runtime.pool.status();

  rehearsal::Recording recording{.setup = {.cpus = pool.cpus},
                                 .data_sources = excerpt.data_sources,
                                 .tasks = std::move(excerpt.tasks),
                                 .server_started = excerpt.created_at,
                                 .began = asked_at,
                                 .ended = Clock::now(),
                                 .changed_at = excerpt.changed_at,
                                 .lost = excerpt.lost,
                                 .earlier_tasks = excerpt.overwritten,
                                 .left_out = unrecorded_work(runtime, pool)};
  // Once the ring has been full, it has every task only from the end of its oldest on.
  for (const scheduler::TaskRecord& task : recording.tasks) {
    recording.began = std::min(recording.began, excerpt.overwritten > 0 ? task.end() : task.arrival);
  }
  rehearsal::set_domain(recording.setup, configuration->domain);
  add_origins(recording, excerpt, domain.life_cycle().table(), configuration->domain);
  return {std::move(recording), excerpt.next};
}

}  // namespace

json::object record_tasks(domain::RunningDomain& domain, const ApiCall& call) {
  const json::value* from = call.request.if_contains("from");
  json::error_code error;
  const std::uint64_t position = from != nullptr ? from->to_number<std::uint64_t>(error) : 0;
  if (error) throw std::runtime_error{"'from' must be a whole number from 0"};
  const auto [recording, next] = recent_tasks(domain, position);
  return {{"recording", rehearsal::write_recording(recording)}, {"next", next}};
}

json::object rehearse_edit(domain::RunningDomain& domain, const ApiCall& call) {
  static std::mutex one_at_a_time;
  const std::unique_lock lock{one_at_a_time, std::try_to_lock};
  if (!lock) throw std::runtime_error{"another rehearsal is under way; try again in a moment"};
  const RequestFields fields = call.fields();
  return rehearsal::preview(recent_tasks(domain, 0).first,
                            {fields.text("kind"), fields.text("name"), fields.texts("settings")});
}

}  // namespace reeve::admin
