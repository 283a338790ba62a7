#include <map>

#include "server/admin/reports/reports.hpp"

namespace reeve::admin {
namespace {

json::array context_roots_of(const deployment::Deployed& application) {
  json::array roots;
  if (!application.descriptor) return roots;
  for (const descriptors::Module& module : application.descriptor->modules) {
    if (module.web) roots.emplace_back(module.context_root.value.empty() ? "/" : module.context_root.value);
  }
  return roots;
}

json::array versions_of(const deployment::Deployed& application, const std::vector<deployment::VersionRef>& loaded) {
  json::array versions;
  const auto add_stored = [&](const std::optional<deployment::StoredVersion>& stored, std::string_view state) {
    if (!stored) return;
    versions.push_back(
        {{"version", stored->number}, {"state", state}, {"source", stored->source}, {"plan", stored->plan}});
  };
  add_stored(application.manifest.current, to_string(application.state()));
  add_stored(application.manifest.previous, "previous");
  for (const deployment::VersionRef& version : loaded) {
    if (version == application.running) continue;
    versions.push_back({{"version", version->number()},
                        {"state", version->wait_until_retired({}) ? "draining" : "starting"},
                        {"held_by", array_of(version->holders())}});
  }
  return versions;
}

json::object cache_json(const std::pair<const std::string, resources::StateCacheCounters>& cache) {
  const auto& [kind, counters] = cache;
  return {{"name", kind},
          {"in_memory", counters.in_memory},
          {"on_disk", counters.on_disk},
          {"created", counters.created},
          {"removed", counters.removed},
          {"expired", counters.expired},
          {"passivated", counters.passivated},
          {"activated", counters.activated},
          {"refused", counters.refused},
          {"failed", counters.failed}};
}

json::object application_json(domain::RunningDomain& domain, const deployment::Deployed& application,
                              const std::vector<deployment::VersionRef>& loaded) {
  const deployment::Manifest& manifest = application.manifest;
  return {{"name", manifest.name},
          {"state", to_string(application.state())},
          {"reason", application.reason()},
          {"isolated", application.descriptor && application.descriptor->isolation},
          {"pid",
           application.running ? or_null(application.running->application().isolation().process_id()) : json::value()},
          {"crashes", application.crashes},
          {"waiting_for_restart",
           application.running ? application.running->application().context().restart_queue.size() : 0},
          {"version", manifest.current ? json::value(manifest.current->number) : json::value()},
          {"owner", manifest.from_config ? "config" : "command-line"},
          {"context_roots", context_roots_of(application)},
          {"versions", versions_of(application, loaded)},
          {"timers", application.running ? application.running->application().pending_timers() : 0},
          {"caches", array_of(domain.runtime().state_caches.counters(manifest.name), cache_json)}};
}

/// Stands for an application of which only a draining version is left.
deployment::Deployed undeployed(const std::string& name) {
  return {.manifest = {.name = name}, .activity = deployment::ApplicationState::undeployed};
}

}  // namespace

json::array applications_report(domain::RunningDomain& domain) {
  std::map<std::string, std::vector<deployment::VersionRef>> loaded;
  for (const auto& version : domain.life_cycle().table().versions()) loaded[version->name()].push_back(version);

  json::array all;
  for (const deployment::Deployed& application : domain.life_cycle().table().all()) {
    all.push_back(application_json(domain, application, loaded[application.manifest.name]));
    loaded.erase(application.manifest.name);
  }
  for (const auto& [name, versions] : loaded) all.push_back(application_json(domain, undeployed(name), versions));
  return all;
}

json::object application_report(domain::RunningDomain& domain, const std::string& name) {
  std::vector<deployment::VersionRef> loaded = domain.life_cycle().table().versions();
  std::erase_if(loaded, [&](const deployment::VersionRef& version) { return version->name() != name; });
  const auto application = domain.life_cycle().table().find(name);
  if (!application && loaded.empty()) return {{"name", name}, {"state", "undeployed"}};
  return application_json(domain, application.value_or(undeployed(name)), loaded);
}

}  // namespace reeve::admin
