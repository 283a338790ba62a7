// The field tables of the applications, with their versions, caches and libraries.

#include <utility>

#include "server/admin/api/replies.hpp"
#include "server/admin/reports/status_fields.hpp"

namespace reeve::admin {
namespace {

json::object stored_version_json(const deployment::StoredVersion& stored, std::string_view state) {
  return {{"version", stored.number},
          {"state", state},
          {"source", stored.source},
          {"file", source_file_name(stored)},
          {"plan", stored.plan}};
}

/// The current version comes first.
json::array versions_json(const ApplicationStatus& application) {
  json::array versions;
  const deployment::Manifest& manifest = application.manifest;
  if (manifest.current) versions.push_back(stored_version_json(*manifest.current, to_string(application.state)));
  if (manifest.previous) versions.push_back(stored_version_json(*manifest.previous, "previous"));
  for (const LoadedVersion& loaded : application.loaded_versions) {
    versions.push_back({{"version", loaded.number},
                        {"state", loaded.is_draining ? "draining" : "starting"},
                        {"held_by", array_of(loaded.held_by)}});
  }
  return versions;
}

void cache_fields(FieldWriter& fields, const std::pair<const std::string, resources::StateCacheCounters>& named) {
  const auto& [name, cache] = named;
  fields.label({"name", "cache"}, name);
  fields.gauge("in_memory", cache.in_memory, "Sessions or instances in memory");
  fields.gauge("on_disk", cache.on_disk, "Sessions or instances on disk");
  fields.counter("created", cache.created, "Those created");
  fields.counter("removed", cache.removed, "Those removed");
  fields.counter("expired", cache.expired, "Those that timed out");
  fields.counter("passivated", cache.passivated, "Writes to disk");
  fields.counter("activated", cache.activated, "Reads from disk");
  fields.counter("refused", cache.refused, "Those refused");
  fields.counter("failed", cache.failed, "Failures to write or read one");
}

}  // namespace

void application_fields(FieldWriter& fields, const ApplicationStatus& application) {
  const deployment::Manifest& manifest = application.manifest;
  fields.label({"name", "application"}, manifest.name);
  fields.state(to_string(application.state), "1 for the state that the application is in");
  fields.plain("activity", application.activity ? to_string(*application.activity) : "");
  fields.plain("reason", application.reason);
  fields.plain("isolated", application.is_isolated);
  fields.plain("process", application.process);
  fields.plain("pid", or_null(application.process_id));
  fields.counter("crashes", application.crashes, "Restarts of its own process after a crash");
  fields.gauge("stopped_by_crashes", manifest.stopped_because.empty() ? 0 : 1,
               "1 while it is stopped for crashing the server");
  fields.gauge("waiting_for_restart", application.waiting_for_restart, "Requests that wait for its process to restart");
  fields.setting("version", manifest.current ? std::optional{manifest.current->number} : std::nullopt,
                 "The current version");
  fields.plain("owner", manifest.from_config ? "config" : "command-line");
  fields.plain("context_roots", array_of(application.context_roots));
  fields.plain("versions", versions_json(application));
  fields.gauge("timers", application.timers, "Timers that are pending");
  fields.array("caches", "cache", application.caches, cache_fields);
}

void library_fields(FieldWriter& fields, const containers::MappedLibrary& library) {
  fields.label("application", library.application);
  fields.plain("version", library.version);
  fields.plain("file", library.file);
  fields.state(library.pinned != nullptr ? "unloading" : "stays-mapped",
               "Libraries of ended versions that are still mapped");
}

}  // namespace reeve::admin
