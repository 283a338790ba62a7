#include "server/deployment/application_limits.hpp"

#include <algorithm>
#include <set>
#include <stdexcept>
#include <utility>
#include <vector>

#include "descriptors/config_editor.hpp"
#include "descriptors/text.hpp"
#include "descriptors/weblogic/plan_editor.hpp"
#include "server/support/files.hpp"

namespace reeve::deployment {
namespace {

using descriptors::weblogic::PlanTarget;

bool defines(const descriptors::Scheduling& scope, const ConfigEdit& edit) {
  const auto is_it = [&edit](const auto& item) { return item.kind == edit.kind && item.name == edit.name; };
  if (edit.kind == descriptors::Kind::work_manager) {
    return descriptors::find_named(scope.work_managers, edit.name) != nullptr;
  }
  return std::ranges::any_of(scope.request_classes, is_it) || std::ranges::any_of(scope.constraints, is_it);
}

/// Where a definition is: in an application's own descriptors, or in those of one of its modules.
struct DefinitionPlace {
  std::string application;
  std::string module;  ///< empty for the application's own

  std::string text() const { return module.empty() ? application : application + "/" + module; }
};

std::vector<DefinitionPlace> places_that_define(const std::vector<descriptors::Application>& applications,
                                                const ConfigEdit& edit) {
  std::vector<DefinitionPlace> places;
  for (const descriptors::Application& application : applications) {
    if (defines(application.scheduling, edit)) places.push_back({application.name, ""});
    for (const descriptors::Module& module : application.modules) {
      if (defines(module.scheduling, edit)) places.push_back({application.name, module.name});
    }
  }
  return places;
}

/// Empty if the edit is one of config.xml. That comes first, unless the edit names an application.
std::optional<DefinitionPlace> find_definition(const ConfigEdit& edit, const std::string& config_text,
                                               const std::vector<descriptors::Application>& applications) {
  std::vector<DefinitionPlace> places = places_that_define(applications, edit);
  const std::string what = fmt::format("{} {}", element_name(edit.kind), descriptors::quote(edit.name));
  if (edit.application.empty()) {
    if (places.empty() || descriptors::find_named(descriptors::config_show(config_text, edit.kind), edit.name)) {
      return std::nullopt;
    }
  } else if (const auto exact = std::ranges::find(places, edit.application, &DefinitionPlace::text);
             exact != places.end()) {
    return *exact;
  } else {
    std::erase_if(places, [&edit](const DefinitionPlace& place) { return place.application != edit.application; });
    if (places.empty()) {
      throw std::runtime_error{
          fmt::format("no deployed application {} defines the {}", descriptors::quote(edit.application), what)};
    }
  }
  if (places.size() == 1) return places.front();
  std::vector<std::string> choices(places.size());
  std::ranges::transform(places, choices.begin(), &DefinitionPlace::text);
  throw std::runtime_error{
      fmt::format("there is a {} in each of {}: choose one with --application", what, descriptors::join(choices))};
}

const descriptors::Scheduling& scheduling_at(const DefinitionPlace& place,
                                             const descriptors::Application& application) {
  if (place.module.empty()) return application.scheduling;
  const descriptors::Module* module = descriptors::find_named(application.modules, place.module);
  if (module == nullptr) throw std::runtime_error{place.text() + " has just been redeployed without that module"};
  return module->scheduling;
}

PlanTarget plan_target(const ConfigEdit& edit, const DefinitionPlace& place,
                       const descriptors::Application& application, const std::filesystem::path& folder) {
  if (place.module.empty()) return {edit.kind, edit.name, PlanTarget::Owner::application, application.name, folder};
  const descriptors::Module& module = *descriptors::find_named(application.modules, place.module);
  const auto owner = module.folder == folder ? PlanTarget::Owner::lone_module : PlanTarget::Owner::module;
  return {edit.kind, edit.name, owner, module.name, module.folder};
}

/// An edit that has been checked, and is not stored yet.
struct PlannedEdit {
  std::string plan;
  descriptors::Application application;  ///< as it is read with that plan
  Changes changes;
};

PlannedEdit plan_edit(const ApplicationStore& store, const Manifest& manifest, const descriptors::Domain& domain,
                      const ConfigEdit& edit, const DefinitionPlace& place, descriptors::Diagnostics& diagnostics) {
  const std::string& name = manifest.name;
  if (const auto* element = descriptors::find_named(domain.app_deployments, name); element && element->plan_path) {
    throw std::runtime_error{fmt::format("{} takes its plan from {}: change that file, and run 'reeve reload'", name,
                                         element->plan_path->string())};
  }
  descriptors::Diagnostics known;
  const descriptors::Application before = store.read(name, *manifest.current, known);
  const descriptors::Resolution resolved_before{before, &domain, known};
  if (places_that_define({before}, edit).empty()) throw std::runtime_error{name + " has just changed: try again"};

  const StoredVersion& version = *manifest.current;
  PlannedEdit planned{.plan = descriptors::weblogic::plan_with_settings(
                          version.plan.empty() ? std::string{descriptors::weblogic::empty_plan}
                                               : read_file(store.plan_of(name, version)),
                          plan_target(edit, place, before, store.folder_of(name, version)), edit.settings,
                          store.environment())};
  descriptors::Diagnostics found;
  planned.application = store.read_with_plan(name, version, planned.plan, found);
  const descriptors::Resolution resolved{planned.application, &domain, found};

  std::set<std::string> known_messages;
  for (const descriptors::Diagnostic& each : known.sorted()) known_messages.insert(each.message);
  for (const descriptors::Diagnostic& each : found.sorted()) {
    const bool is_new_warning =
        each.severity == descriptors::Severity::warning && !known_messages.contains(each.message);
    if (is_new_warning || each.severity == descriptors::Severity::error) diagnostics.add(each);
  }
  require_no_errors(diagnostics, "nothing has changed");
  for (const std::string& line :
       scheduling_changes(scheduling_at(place, before), scheduling_at(place, planned.application))) {
    planned.changes.changed.push_back(fmt::format("the plan of {}: {}", name, line));
  }
  return planned;
}

}  // namespace

std::optional<Changes> edit_application(LifeCycle& life_cycle, const ConfigEdit& edit, bool dry_run,
                                        descriptors::Diagnostics& diagnostics) {
  if (edit.action != ConfigEdit::Action::set) return std::nullopt;
  std::vector<descriptors::Application> applications;
  for (const Deployed& each : life_cycle.table().all()) {
    if (each.descriptor && each.manifest.current) applications.push_back(*each.descriptor);
  }
  const ConfigurationRef configuration = life_cycle.configuration();
  const auto place = find_definition(edit, configuration->text, applications);
  if (!place) return std::nullopt;

  const DeploymentLock lock =
      life_cycle.lock(place->application, ApplicationState::reloading, DeploymentLock::Interrupt::nobody);
  const Manifest manifest = lock.get().manifest;
  if (!manifest.current) throw std::runtime_error{lock.name() + " has just been undeployed"};
  const PlannedEdit planned = plan_edit(life_cycle.store(), manifest, configuration->domain, edit, *place, diagnostics);
  if (dry_run) return planned.changes;
  life_cycle.change_limits(lock, planned.plan, planned.application);
  const ApplicationLogScope scope{lock.name()};
  for (const std::string& line : planned.changes.changed) life_cycle.log().info("{}", line);
  return planned.changes;
}

std::optional<Changes> edit_application_offline(const DomainFolder& folder, const ConfigEdit& edit, bool dry_run,
                                                descriptors::Diagnostics& diagnostics) {
  if (edit.action != ConfigEdit::Action::set) return std::nullopt;
  descriptors::Diagnostics not_of_this_change;
  const ApplicationStore store{folder.applications()};
  std::vector<descriptors::Application> applications;
  for (const Manifest& manifest : store.manifests()) {
    applications.push_back(store.read(manifest.name, *manifest.current, not_of_this_change));
  }
  const ConfigurationRef configuration =
      read_configuration(folder, domain_options(std::nullopt, false), not_of_this_change);
  const auto place = find_definition(edit, configuration->text, applications);
  if (!place) return std::nullopt;

  const Manifest manifest = *store.find(place->application);
  const PlannedEdit planned = plan_edit(store, manifest, configuration->domain, edit, *place, diagnostics);
  if (!dry_run) store.replace_plan(manifest, planned.plan);
  return planned.changes;
}

}  // namespace reeve::deployment
