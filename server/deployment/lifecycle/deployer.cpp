#include "server/deployment/lifecycle/deployer.hpp"

#include <stdexcept>

#include "descriptors/spelling.hpp"
#include "descriptors/text.hpp"
#include "server/deployment/lifecycle/app_deployments.hpp"

namespace reeve::deployment {

/// A verb that interrupts others calls this first, so that a command that will be refused interrupts nothing.
void Deployer::check_request(const std::string& name, Owner owner) const {
  if (owner == Owner::command_line &&
      descriptors::find_named(life_cycle_.configuration()->domain.app_deployments, name)) {
    throw std::runtime_error{name + " is an app-deployment of config.xml: change it there, and run 'reeve reload'"};
  }
  const std::optional<StoredVersion> current = life_cycle_.table().find(name).value_or(Deployed{}).manifest.current;
  if (options_.expected_version && current && current->number != *options_.expected_version) {
    throw std::runtime_error{fmt::format("{} is at version {}, not the expected {}, so nothing has changed", name,
                                         current->number, *options_.expected_version)};
  }
}

Manifest Deployer::require_deployed(const DeploymentLock& lock, Owner owner) const {
  const std::string& name = lock.name();
  check_request(name, owner);
  const Deployed deployed = lock.get();
  if (deployed.manifest.current) return deployed.manifest;
  if (!deployed.failure.empty())
    throw std::runtime_error{fmt::format("{} is not deployed: {}", name, deployed.failure)};

  descriptors::Nearest nearest{name};
  for (const Deployed& other : life_cycle_.table().all()) {
    if (other.manifest.current) nearest.consider(other.manifest.name);
  }
  const std::string suggestion = nearest.suggestion();
  throw std::runtime_error{fmt::format("no application {} is deployed{}{}", descriptors::quote(name),
                                       suggestion.empty() ? "" : "; ", suggestion)};
}

std::vector<VersionRef> Deployer::loaded_versions(const std::string& name) const {
  std::vector<VersionRef> versions = life_cycle_.table().versions();
  std::erase_if(versions, [&](const VersionRef& version) { return version->name() != name; });
  return versions;
}

void Deployer::finish(const Draining& draining, const std::stop_token& interruption) {
  if (const std::string held = draining.finish(interruption); !held.empty()) {
    life_cycle_.log().warn("{}", held);
    diagnostics_.warning({}, held);
  }
}

void Deployer::deploy(const DeployRequest& request) {
  const DeploymentLock lock = life_cycle_.lock(request.name, ApplicationState::deploying);
  if (const Deployed known = lock.get(); known.manifest.current || !known.failure.empty()) {
    require_deployed(lock, Owner::command_line);
    throw std::runtime_error{request.name + " is already deployed: use 'reeve redeploy', or another --name"};
  }
  const std::filesystem::path plan = request.plan.value_or("");
  Manifest wanted =
      life_cycle_.stage(lock, {.source = request.source, .plan = plan, .placement = Placement{}.next(request.isolate)},
                        plan, request.progress);
  wanted.started = request.start;
  life_cycle_.apply(lock, wanted, options_, diagnostics_);
}

void Deployer::redeploy(const DeployRequest& request) {
  Draining draining;
  {
    const DeploymentLock lock = life_cycle_.lock(request.name, ApplicationState::redeploying);
    const StoredVersion current = *require_deployed(lock, Owner::command_line).current;
    if (!request.plan && !current.plan.empty()) {
      const std::string origin =
          current.plan == plan_of_config_set ? "that 'reeve config set' made" : "that was copied from " + current.plan;
      diagnostics_.note({}, "the plan " + origin + " still applies", "--plan replaces it, and --no-plan drops it");
    }
    const Manifest wanted =
        life_cycle_.stage(lock,
                          {.source = request.source,
                           .plan = request.plan.value_or(current.plan),
                           .placement = current.placement.next(request.isolate)},
                          request.plan.value_or(life_cycle_.store().plan_of(request.name, current)), request.progress);
    draining = life_cycle_.apply(lock, wanted, options_, diagnostics_);
  }
  finish(draining);
}

void Deployer::roll_back(const std::string& name) {
  Draining draining;
  {
    const DeploymentLock lock = life_cycle_.lock(name, ApplicationState::rolling_back);
    Manifest wanted = require_deployed(lock, Owner::command_line);
    if (!wanted.previous) throw std::runtime_error{name + " has no previous version"};
    std::swap(wanted.current, wanted.previous);
    draining = life_cycle_.apply(lock, wanted, options_, diagnostics_);
  }
  finish(draining);
}

void Deployer::undeploy(const std::string& name) {
  check_request(name, Owner::command_line);
  const DeploymentLock lock = life_cycle_.lock(name, ApplicationState::undeploying, DeploymentLock::Interrupt::anybody);
  // If this has interrupted the first deployment, there is no version yet.
  if (!lock.was_taken_over() || lock.get().manifest.current) require_deployed(lock, Owner::command_line);
  // The lock is kept during the drain, so that a new application of this name cannot see the old sessions.
  finish(life_cycle_.apply(lock, {.name = name}, options_, diagnostics_), lock.interruption());
  life_cycle_.drop_state(name);
  const ApplicationLogScope scope{name};
  life_cycle_.log().info("{} is undeployed", name);
}

void Deployer::start(const std::string& name) {
  const DeploymentLock lock = life_cycle_.lock(name, ApplicationState::starting);
  check_request(name, Owner::anyone);
  const Deployed known = lock.get();
  const ConfigurationRef configuration = life_cycle_.configuration();
  const auto* element = descriptors::find_named(configuration->domain.app_deployments, name);
  try {
    const bool has_failed = !known.failure.empty() || !known.manifest.current;
    const bool needs_copy = element != nullptr && has_failed && !is_up_to_date(known.manifest, *element);
    Manifest wanted = needs_copy ? stage_element(life_cycle_, lock, *element) : require_deployed(lock, Owner::anyone);
    wanted.started = true;
    life_cycle_.apply(lock, wanted, options_, diagnostics_);
  } catch (const std::exception& error) {
    // `list` then shows the cause of this attempt, not that of the last.
    if (!known.failure.empty()) set_failure(lock, diagnostics_, error);
    throw;
  }
}

void Deployer::stop(const std::string& name, bool forced) {
  const DeployOptions options{.drain = forced ? Duration::zero() : options_.drain, .must_be_recorded = !forced};
  const TimePoint deadline = after(Clock::now(), options.drain);
  std::vector<VersionRef> versions;  // also those that an earlier stop or redeployment left draining
  {
    using Interrupt = DeploymentLock::Interrupt;
    check_request(name, Owner::anyone);
    const DeploymentLock lock =
        life_cycle_.lock(name, ApplicationState::stopping, forced ? Interrupt::anybody : Interrupt::restart);
    // After an interrupted first deployment, or an undeployment, there is nothing to record but maybe a version to end.
    const bool ends_leftovers = forced && (lock.was_taken_over() || !loaded_versions(name).empty());
    if (const Deployed known = lock.get(); !known.manifest.current && !known.failure.empty()) {
      // It is an app-deployment that has never started. Forgetting its failure ends the attempts to start it.
      life_cycle_.apply(lock, {.name = name}, options, diagnostics_);
    } else if (known.manifest.current || !ends_leftovers) {
      Manifest wanted = require_deployed(lock, Owner::anyone);
      wanted.started = false;
      life_cycle_.apply(lock, wanted, options, diagnostics_);
    }
    versions = loaded_versions(name);
  }

  std::vector<std::string> held;
  for (const VersionRef& version : versions) {
    const Draining draining{version, deadline};
    if (!forced && !draining.ends_in_time()) {
      diagnostics_.warning({}, fmt::format("{} had not drained after {:g} s, so its queued work was refused", name,
                                           to_seconds(options.drain)));
    }
    if (std::string holders = draining.finish(); !holders.empty()) held.push_back(std::move(holders));
  }
  if (held.empty()) {
    life_cycle_.save_state(name);
  } else if (forced) {
    for (const std::string& holders : held) diagnostics_.warning({}, holders);
  } else {
    throw std::runtime_error{descriptors::join(held, "\n")};
  }
}

}  // namespace reeve::deployment
