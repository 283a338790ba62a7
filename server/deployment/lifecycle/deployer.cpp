#include "server/deployment/lifecycle/deployer.hpp"

#include <stdexcept>

#include "descriptors/spelling.hpp"
#include "descriptors/text.hpp"

namespace reeve::deployment {

Manifest Deployer::require_deployed(const DeploymentLock& lock, Owner owner) const {
  const std::string& name = lock.name();
  if (owner == Owner::command_line &&
      descriptors::find_named(life_cycle_.configuration()->domain.app_deployments, name)) {
    throw std::runtime_error{name + " is an app-deployment of config.xml: change it there, and run 'reeve reload'"};
  }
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

void Deployer::finish(const Draining& draining) {
  if (const std::string held = draining.finish(); !held.empty()) {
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
      life_cycle_.stage(lock, {.source = request.source, .plan = plan, .isolated = request.isolate.value_or(false)},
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
      diagnostics_.note({}, "the plan that was copied from " + current.plan + " still applies",
                        "--plan replaces it, and --no-plan drops it");
    }
    const Manifest wanted =
        life_cycle_.stage(lock,
                          {.source = request.source,
                           .plan = request.plan.value_or(current.plan),
                           .isolated = request.isolate.value_or(current.isolated)},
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
  const DeploymentLock lock = life_cycle_.lock(name, ApplicationState::undeploying);
  require_deployed(lock, Owner::command_line);
  finish(life_cycle_.apply(lock, {.name = name}, options_, diagnostics_));
  life_cycle_.drop_state(name);
  life_cycle_.log().info("{} is undeployed", name);
}

void Deployer::start(const std::string& name) {
  const DeploymentLock lock = life_cycle_.lock(name, ApplicationState::starting);
  Manifest wanted = require_deployed(lock, Owner::anyone);
  wanted.started = true;
  life_cycle_.apply(lock, wanted, options_, diagnostics_);
}

void Deployer::stop(const std::string& name, bool forced) {
  const DeployOptions options{.drain = forced ? Duration::zero() : options_.drain};
  const TimePoint deadline = after(Clock::now(), options.drain);
  std::vector<VersionRef> versions;
  {
    const DeploymentLock lock = life_cycle_.lock(name, ApplicationState::stopping);
    Manifest wanted = require_deployed(lock, Owner::anyone);
    wanted.started = false;
    life_cycle_.apply(lock, wanted, options, diagnostics_);
    // Also those that an earlier stop or redeployment left draining.
    versions = life_cycle_.table().versions();
    std::erase_if(versions, [&](const VersionRef& version) { return version->name() != name; });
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
