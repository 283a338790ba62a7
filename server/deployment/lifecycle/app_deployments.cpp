#include "server/deployment/lifecycle/app_deployments.hpp"

#include <algorithm>
#include <thread>

#include "descriptors/text.hpp"
#include "server/deployment/lifecycle/run_and_wait.hpp"

namespace reeve::deployment {
namespace {

/// How long one application's start may keep the others, and the port, waiting.
constexpr std::chrono::seconds wait_for_each_start{5};

/// Not the number, which staging gives it. A source that cannot be read has no fingerprint.
StoredVersion version_of(const descriptors::AppDeployment& element) {
  StoredVersion version{.source = element.source_path, .plan = element.plan_path.value_or("")};
  try {
    version.fingerprint = fingerprint(version.source) + (element.plan_path ? "+" + fingerprint(version.plan) : "");
  } catch (const std::system_error&) {
    // Copying it will say why.
  }
  return version;
}

bool is_up_to_date(const Manifest& manifest, const descriptors::AppDeployment& element) {
  StoredVersion wanted = version_of(element);
  if (manifest.current) wanted.number = manifest.current->number;
  return manifest.current == wanted;
}

Draining deploy_element(LifeCycle& life_cycle, const DeploymentLock& lock, const descriptors::AppDeployment& element,
                        descriptors::Diagnostics& diagnostics) {
  Manifest wanted = life_cycle.stage(lock, version_of(element), element.plan_path.value_or(""), {});
  wanted.from_config = true;
  return life_cycle.apply(lock, wanted, {}, diagnostics);
}

/// Returns the first cause. It is logged, and stands in `list` if nothing of the application runs.
std::string record_failure(LifeCycle& life_cycle, const DeploymentLock& lock,
                           const descriptors::Diagnostics& diagnostics, const std::exception& error) {
  const auto found = diagnostics.sorted();
  const auto first = std::ranges::find(found, descriptors::Severity::error, &descriptors::Diagnostic::severity);
  std::string cause = first != found.end() ? first->summary() : error.what();
  life_cycle.log().error("{} failed: {}{}", lock.name(), diagnostics.to_string(descriptors::Severity::error),
                         error.what());
  if (Deployed deployed = lock.get(); !deployed.running) {
    deployed.failure = cause;
    lock.set(std::move(deployed));
  }
  return cause;
}

template <typename Step>
void attempt(LifeCycle& life_cycle, const DeploymentLock& lock, Step step) {
  descriptors::Diagnostics diagnostics;
  try {
    step(diagnostics);
  } catch (const std::exception& error) {
    record_failure(life_cycle, lock, diagnostics, error);
  }
}

void start_stored(LifeCycle& life_cycle, const DeploymentLock& lock) {
  if (const Deployed now = lock.get(); now.manifest.current && now.manifest.started && !now.running) {
    attempt(life_cycle, lock, [&](auto& diagnostics) { life_cycle.apply(lock, now.manifest, {}, diagnostics); });
  }
}

/// `refusal` says why a changed source is not to be deployed; it is empty if it may be.
void restore(LifeCycle& life_cycle, const std::string& name, const std::string& refusal) {
  const DeploymentLock lock = life_cycle.lock(name, ApplicationState::starting);
  const ConfigurationRef configuration = life_cycle.configuration();
  const auto* element = descriptors::find_named(configuration->domain.app_deployments, name);
  if (element != nullptr && !is_up_to_date(lock.get().manifest, *element)) {
    attempt(life_cycle, lock, [&](auto& diagnostics) {
      if (!refusal.empty()) throw std::runtime_error{refusal};
      deploy_element(life_cycle, lock, *element, diagnostics);
    });
  }
  start_stored(life_cycle, lock);  // also when a changed source has failed
}

bool has_failed_to_start(const LifeCycle& life_cycle, const std::string& name) {
  const auto deployed = life_cycle.table().find(name);
  return deployed && deployed->manifest.current && deployed->state() == ApplicationState::failed;
}

/// Nobody is watching when the server comes back from a crash, and what a start hook needs may be away only briefly.
void retry_start(LifeCycle& life_cycle, const std::string& name) {
  for (std::chrono::seconds pause{1}; pause < std::chrono::minutes{10}; pause *= 2) {
    std::this_thread::sleep_for(pause);
    if (!has_failed_to_start(life_cycle, name)) return;
    const DeploymentLock lock = life_cycle.lock(name, ApplicationState::starting);
    start_stored(life_cycle, lock);
  }
}

}  // namespace

AppDeployments::AppDeployments(LifeCycle& life_cycle, const descriptors::Domain& domain,
                               descriptors::Diagnostics& diagnostics)
    : life_cycle_(life_cycle) {
  for (const Deployed& each : life_cycle.table().all()) {
    const bool from_config = each.manifest.from_config || (!each.manifest.current && !each.failure.empty());
    if (from_config && descriptors::find_named(domain.app_deployments, each.manifest.name) == nullptr) {
      removed_.push_back(each.manifest.name);
    }
  }
  for (const descriptors::AppDeployment& element : domain.app_deployments) {
    const Manifest manifest = life_cycle.table().find(element.name).value_or(Deployed{}).manifest;
    if (manifest.current && !manifest.from_config) {
      diagnostics.error(element.location, element.name + " has also been deployed from the command line",
                        "take this element out, or first run 'reeve undeploy' without it");
    } else if (!is_up_to_date(manifest, element)) {
      changed_.push_back(element);
      if (manifest.current) replaced_.insert(element.name);
    }
  }
}

std::vector<std::string> AppDeployments::describe() const {
  std::vector<std::string> lines;
  lines.reserve(removed_.size() + changed_.size());
  for (const std::string& name : removed_) lines.push_back(fmt::format("app-deployment {}: undeployed", name));
  for (const descriptors::AppDeployment& element : changed_) {
    if (failed_.contains(element.name)) continue;
    const bool known = replaced_.contains(element.name);
    lines.push_back(fmt::format("app-deployment {}: {} from {}", element.name, known ? "redeployed" : "deployed",
                                element.source_path.string()));
  }
  return lines;
}

std::set<std::string> AppDeployments::leaving() const {
  std::set<std::string> names{removed_.begin(), removed_.end()};
  const ConfigurationRef applied = life_cycle_.configuration();
  for (const descriptors::AppDeployment& element : changed_) {
    // One whose element stands as it was may fail to be replaced, and stay.
    if (!descriptors::contains(applied->domain.app_deployments, element)) names.insert(element.name);
  }
  return names;
}

void AppDeployments::apply(const descriptors::Domain& before, descriptors::Diagnostics& diagnostics) {
  // The claims keep the copies on disk, for undo().
  for (const std::string& name : removed_) {
    const Step& step = steps_.emplace_back(life_cycle_, name);
    draining_.push_back(life_cycle_.apply(step.lock, {.name = name}, {}, diagnostics));
  }
  for (const descriptors::AppDeployment& element : changed_) {
    const Step& step = steps_.emplace_back(life_cycle_, element.name);
    descriptors::Diagnostics found;
    try {
      draining_.push_back(deploy_element(life_cycle_, step.lock, element, found));
      diagnostics.append(found);
    } catch (const std::exception& error) {
      // A source that is broken under an element that nobody touched must not stand in the way of other changes.
      if (descriptors::contains(before.app_deployments, element)) {
        diagnostics.warning(element.location, fmt::format("{} was not deployed anew: {}", element.name,
                                                          record_failure(life_cycle_, step.lock, found, error)));
        failed_.insert(element.name);
        continue;
      }
      diagnostics.append(found);
      if (!found.has_errors()) diagnostics.error(element.location, error.what());
      throw std::runtime_error{element.name + " cannot be deployed, so nothing has changed"};
    }
  }
}

void AppDeployments::undo() {
  for (; !steps_.empty(); steps_.pop_back()) {
    const Step& step = steps_.back();
    descriptors::Diagnostics diagnostics;
    try {
      if (step.lock.get().manifest.current != step.before.current) {
        life_cycle_.apply(step.lock, step.before, {}, diagnostics);
      }
    } catch (const std::exception& error) {
      record_failure(life_cycle_, step.lock, diagnostics, error);
    }
  }
}

std::vector<Draining> AppDeployments::commit() {
  for (const std::string& name : removed_) life_cycle_.drop_state(name);
  steps_.clear();
  return std::move(draining_);
}

void restore_applications(LifeCycle& life_cycle, threads::Workers& workers, PreviousCrash previous_crash) {
  if (!previous_crash.record.empty()) life_cycle.log().error("{}", previous_crash.record);
  life_cycle.store().sweep_all();
  std::vector<std::pair<int, std::string>> order;
  for (const Manifest& manifest : life_cycle.store().manifests()) {
    life_cycle.register_stored(life_cycle.lock(manifest.name, ApplicationState::starting), manifest);
    if (!manifest.from_config) order.emplace_back(descriptors::AppDeployment{}.deployment_order, manifest.name);
  }

  const ConfigurationRef configuration = life_cycle.configuration();
  descriptors::Diagnostics diagnostics;
  const AppDeployments deployments{life_cycle, configuration->domain, diagnostics};
  if (diagnostics.has_errors()) throw std::runtime_error{diagnostics.sorted().front().summary()};
  for (const std::string& name : deployments.leaving()) {
    life_cycle.apply(life_cycle.lock(name, ApplicationState::undeploying), {.name = name}, {}, diagnostics);
    life_cycle.drop_state(name);
  }

  // Among equals, config.xml's come first.
  auto place = order.begin();
  for (const auto& element : configuration->domain.app_deployments) {
    place = order.emplace(place, element.deployment_order, element.name) + 1;
  }
  std::ranges::stable_sort(order, {}, [](const auto& entry) { return entry.first; });

  const auto starters = thread_per_task(workers, "restore");
  for (const auto& [position, name] : order) {
    const auto start = [&life_cycle, name = name, refusal = previous_crash.not_to_deploy[name]] {
      restore(life_cycle, name, refusal);
    };
    if (!run_and_wait(starters, "starting " + name, start, Clock::now() + wait_for_each_start)) {
      life_cycle.log().warn("{} is still starting; the server goes on without it for now", name);
    } else if (!previous_crash.record.empty() && has_failed_to_start(life_cycle, name)) {
      threads::submit_function(starters, life_cycle.log(), "starting " + name,
                               [&life_cycle, name = name] { retry_start(life_cycle, name); });
    }
  }
}

}  // namespace reeve::deployment
