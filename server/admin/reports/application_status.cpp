#include "server/admin/reports/application_status.hpp"

#include <filesystem>

namespace reeve::admin {
namespace {

std::vector<std::string> context_roots_of(const descriptors::Application& application) {
  std::vector<std::string> roots;
  for (const descriptors::Module& module : application.modules) {
    if (module.web) roots.push_back(module.context_root.value.empty() ? "/" : module.context_root.value);
  }
  return roots;
}

/// Stands for an application of which only a draining version is left.
deployment::Deployed undeployed(const std::string& name) {
  return {.manifest = {.name = name}, .activity = deployment::ApplicationState::undeployed};
}

}  // namespace

std::string source_file_name(const deployment::StoredVersion& version) {
  const std::filesystem::path source = version.source;
  return (source.has_filename() ? source : source.parent_path()).filename().string();
}

std::vector<ApplicationStatus> ApplicationReporter::all() const {
  std::map<std::string, std::vector<deployment::VersionRef>> loaded;
  for (const auto& version : table_.versions()) loaded[version->name()].push_back(version);

  std::vector<ApplicationStatus> applications;
  for (const deployment::Deployed& application : table_.all()) {
    applications.push_back(status_of(application, loaded[application.manifest.name]));
    loaded.erase(application.manifest.name);
  }
  for (const auto& [name, versions] : loaded) applications.push_back(status_of(undeployed(name), versions));
  return applications;
}

std::optional<ApplicationStatus> ApplicationReporter::find(const std::string& name) const {
  std::vector<deployment::VersionRef> loaded = table_.versions();
  std::erase_if(loaded, [&](const deployment::VersionRef& version) { return version->name() != name; });
  const auto application = table_.find(name);
  if (!application && loaded.empty()) return std::nullopt;
  return status_of(application.value_or(undeployed(name)), loaded);
}

ApplicationStatus ApplicationReporter::status_of(const deployment::Deployed& application,
                                                 const std::vector<deployment::VersionRef>& loaded) const {
  ApplicationStatus status{.manifest = application.manifest,
                           .state = application.state(),
                           .activity = application.activity,
                           .reason = application.reason(),
                           .crashes = application.crashes,
                           .caches = caches_.counters(application.manifest.name)};
  if (application.descriptor) {
    status.is_isolated = application.descriptor->isolation.has_value();
    status.process = deployment::describe_process(*application.descriptor);
    status.context_roots = context_roots_of(*application.descriptor);
  }
  if (application.running) {
    containers::Application& running = application.running->application();
    status.process_id = running.isolation().process_id();
    status.waiting_for_restart = running.context().restart_queue.size();
    status.timers = running.pending_timers();
  }
  for (const deployment::VersionRef& version : loaded) {
    if (version == application.running) continue;
    status.loaded_versions.push_back({version->number(), version->wait_until_retired({}), version->holders()});
  }
  return status;
}

}  // namespace reeve::admin
