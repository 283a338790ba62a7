#include "server/deployment/lifecycle/app_deployments.hpp"

#include <algorithm>

#include "descriptors/text.hpp"
#include "server/deployment/offline.hpp"

namespace reeve::deployment {
namespace {

/// The version that the element asks for, without the number and placement that staging gives it. If the element names
/// no plan, the one that `reeve config set` has made stays.
StoredVersion version_of(const descriptors::AppDeployment& element, const Manifest& manifest) {
  const bool keeps_plan = manifest.current && manifest.current->plan == plan_of_config_set;
  return {.source = element.source_path,
          .plan = element.plan_path.value_or(keeps_plan ? plan_of_config_set : ""),
          .fingerprint = fingerprint_of(element)};
}

}  // namespace

std::string fingerprint_of(const descriptors::AppDeployment& element) try {
  return fingerprint(element.source_path) + (element.plan_path ? "+" + fingerprint(*element.plan_path) : "");
} catch (const std::system_error&) {
  return {};  // copying it will say why
}

bool is_up_to_date(const Manifest& manifest, const descriptors::AppDeployment& element) {
  if (!manifest.current) return false;
  StoredVersion wanted = version_of(element, manifest);
  wanted.number = manifest.current->number;
  wanted.placement = manifest.current->placement;
  return manifest.current == wanted;
}

Manifest stage_element(LifeCycle& life_cycle, const DeploymentLock& lock, const descriptors::AppDeployment& element) {
  const Manifest before = lock.get().manifest;
  const std::filesystem::path stored_plan =
      before.current ? life_cycle.store().plan_of(lock.name(), *before.current) : "";
  Manifest wanted = life_cycle.stage(lock, version_of(element, before), element.plan_path.value_or(stored_plan), {});
  wanted.from_config = true;
  if (wanted.current->plan == plan_of_config_set) {
    const ApplicationLogScope scope{lock.name()};
    life_cycle.log().info(
        "{} keeps the plan that 'reeve config set' made, which overrides its descriptors; "
        "an empty value, as in count=, takes a change back",
        lock.name());
  }
  return wanted;
}

void log_warnings(const LifeCycle& life_cycle, const std::string& name, const descriptors::Diagnostics& diagnostics) {
  const ApplicationLogScope scope{name};
  for (const descriptors::Diagnostic& each : diagnostics.sorted()) {
    if (each.severity == descriptors::Severity::warning) life_cycle.log().warn("{}: {}", name, each.summary());
  }
}

std::string first_cause(const descriptors::Diagnostics& diagnostics, const std::exception& error) {
  const auto found = diagnostics.sorted();
  const auto first = std::ranges::find(found, descriptors::Severity::error, &descriptors::Diagnostic::severity);
  return first != found.end() ? first->summary() : error.what();
}

std::string set_failure(const DeploymentLock& lock, const descriptors::Diagnostics& diagnostics,
                        const std::exception& error) {
  std::string cause = first_cause(diagnostics, error);
  if (Deployed deployed = lock.get(); !deployed.running) {
    deployed.failure = cause;
    lock.set(std::move(deployed));
  }
  return cause;
}

std::string record_failure(LifeCycle& life_cycle, const DeploymentLock& lock,
                           const descriptors::Diagnostics& diagnostics, const std::exception& error) {
  const ApplicationLogScope scope{lock.name()};
  life_cycle.log().error("{} failed: {}{}", lock.name(), diagnostics.to_string(descriptors::Severity::error),
                         error.what());
  return set_failure(lock, diagnostics, error);
}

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
      report_deployed_twice(element, diagnostics);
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
    // If only its source has changed, a failure to replace it does not fail the reload, so the old version may stay.
    if (!descriptors::contains(applied->domain.app_deployments, element)) names.insert(element.name);
  }
  return names;
}

void AppDeployments::apply(const descriptors::Domain& before, descriptors::Diagnostics& diagnostics) {
  // While the locks are held, the old copies stay on disk for undo().
  for (const std::string& name : removed_) {
    const Step& step = steps_.emplace_back(life_cycle_, name, interruption_);
    draining_.push_back(life_cycle_.apply(step.lock, {.name = name}, {}, diagnostics));
  }
  for (const descriptors::AppDeployment& element : changed_) {
    const Step& step = steps_.emplace_back(life_cycle_, element.name, interruption_);
    descriptors::Diagnostics found;
    try {
      draining_.push_back(life_cycle_.apply(step.lock, stage_element(life_cycle_, step.lock, element), {}, found));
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
        life_cycle_.apply(step.lock, step.before, {.interruptible = false}, diagnostics);
      }
    } catch (const std::exception& error) {
      record_failure(life_cycle_, step.lock, diagnostics, error);
    }
  }
}

void AppDeployments::commit() {
  steps_.remove_if([this](const Step& step) { return !descriptors::contains(removed_, step.lock.name()); });
}

void AppDeployments::finish(descriptors::Diagnostics& diagnostics) {
  for (; !steps_.empty(); steps_.pop_front()) life_cycle_.drop_state(steps_.front().lock.name());
  for (const Draining& each : draining_) {
    if (const std::string held = each.finish(); !held.empty()) diagnostics.warning({}, held);
  }
}

}  // namespace reeve::deployment
