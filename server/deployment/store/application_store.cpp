#include "server/deployment/store/application_store.hpp"

#include <algorithm>
#include <stdexcept>

#include <boost/json.hpp>
#include <fmt/format.h>

#include "descriptors/text.hpp"
#include "descriptors/xml/encoding.hpp"
#include "server/deployment/configuration/secret_files.hpp"
#include "server/support/files.hpp"

namespace reeve::deployment {
namespace {

namespace fs = std::filesystem;
namespace json = boost::json;

constexpr std::string_view manifest_file = "manifest.json";
constexpr std::int64_t manifest_format = 2;

class NewerManifest : public std::runtime_error {
 public:
  NewerManifest(const fs::path& file, std::int64_t format)
      : std::runtime_error{
            fmt::format("{} is a manifest of format {}, written by a newer Reeve; this one reads format {}",
                        file.string(), format, manifest_format)} {}
};

json::value version_to_json(const std::optional<StoredVersion>& version) {
  if (!version) return nullptr;
  const Placement& placement = version->placement;
  return json::object{{"number", version->number},
                      {"source", version->source},
                      {"plan", version->plan},
                      {"fingerprint", version->fingerprint},
                      {"isolated", placement.isolate},
                      {"no_isolate", placement.no_isolate},
                      {"process_need", placement.need ? json::value(*placement.need) : json::value()},
                      {"copied_libraries", json::value_from(placement.copied_libraries)}};
}

/// Format 1 has only "isolated". Such a version stays in the process that it was in.
Placement placement_from_json(const json::value& version) {
  Placement placement{.isolate = version.at("isolated").as_bool()};
  const json::value* need = version.as_object().if_contains("process_need");
  if (need == nullptr || need->is_null()) return placement;
  placement.need = json::value_to<std::string>(*need);
  placement.no_isolate = version.at("no_isolate").as_bool();
  placement.copied_libraries = json::value_to<std::vector<std::string>>(version.at("copied_libraries"));
  return placement;
}

std::optional<StoredVersion> version_from_json(const json::value& value) {
  if (value.is_null()) return std::nullopt;
  const auto text = [&](const char* key) { return json::value_to<std::string>(value.at(key)); };
  return StoredVersion{value.at("number").to_number<int>(), text("source"), text("plan"), text("fingerprint"),
                       placement_from_json(value)};
}

Manifest read_manifest(const fs::path& folder) {
  const fs::path file = folder / manifest_file;
  const std::string text = read_file(file);
  try {
    json::parse_options paths_are_bytes;
    paths_are_bytes.allow_invalid_utf8 = true;
    const json::value value = json::parse(text, {}, paths_are_bytes);
    if (const json::value* format = value.as_object().if_contains("format");
        format != nullptr && format->as_int64() > manifest_format) {
      throw NewerManifest{file, format->as_int64()};
    }
    return {.name = folder.filename(),
            .started = value.at("started").as_bool(),
            .from_config = value.at("from_config").as_bool(),
            .sequence = value.at("sequence").as_int64(),
            .last_number = value.at("last_number").to_number<int>(),
            .current = version_from_json(value.at("current")),
            .previous = version_from_json(value.at("previous")),
            .stopped_because = json::value_to<std::string>(value.at("stopped_because"))};
  } catch (const NewerManifest&) {
    throw;
  } catch (const std::exception&) {
    throw std::runtime_error{file.string() + " is damaged: restore it, or remove its folder and deploy again"};
  }
}

/// The release that wrote format 1 kept every session in memory. A version that it deployed has its sessions there, and
/// may name a data source that the domain lacks.
void keep_sessions_in_memory(descriptors::Application& application, descriptors::Diagnostics& diagnostics) {
  for (descriptors::Module& module : application.modules) {
    if (!module.sessions.shared_store) continue;
    diagnostics.warning(module.sessions.shared_store->data_source.location,
                        "an earlier release deployed this version, so its sessions stay in this server's memory",
                        "redeploy it to keep them in the database");
    module.sessions.shared_store.reset();
  }
}

std::vector<fs::path> entries_of(const fs::path& folder) {
  if (!is_directory(folder)) return {};
  return {fs::directory_iterator{folder}, {}};
}

}  // namespace

void ApplicationStore::check_name(const std::string& name) {
  const auto is_forbidden = [](unsigned char byte) { return byte < ' ' || byte == 0x7F || byte == '/' || byte == ';'; };
  if (!name.empty() && name.size() <= 200 && name[0] != '.' && std::ranges::none_of(name, is_forbidden)) return;
  throw std::runtime_error{
      fmt::format("{} cannot be an application's name: that has 1 to 200 bytes, does not start with a dot, and has no "
                  "slash, semicolon or control character",
                  descriptors::quote(name))};
}

void ApplicationStore::check_new_name(const std::string& name) {
  check_name(name);
  if (descriptors::xml::encode(name, {.name = "UTF-8"}) == name) return;
  throw std::runtime_error{"the application's name is not valid UTF-8: rename its source, or give it a --name"};
}

std::optional<Manifest> ApplicationStore::find(const std::string& name) const {
  if (!exists(folder_ / name / manifest_file)) return std::nullopt;
  return read_manifest(folder_ / name);
}

std::vector<Manifest> ApplicationStore::manifests() const {
  std::vector<Manifest> all;
  for (const fs::path& folder : entries_of(folder_)) {
    if (exists(folder / manifest_file)) all.push_back(read_manifest(folder));
  }
  std::ranges::sort(all, {}, &Manifest::sequence);
  return all;
}

fs::path ApplicationStore::folder_of(const std::string& name, const StoredVersion& version) const {
  return folder_ / name / std::to_string(version.number) / "application";
}

void ApplicationStore::stage(const std::string& name, StoredVersion& version, const fs::path& plan,
                             const Progress& progress) const {
  const fs::path copy = folder_of(name, version);
  remove_all(copy.parent_path());
  unpack(version.source, copy, progress);
  if (!version.plan.empty()) write_file_atomically(plan_of(name, version), read_file(plan));
  descriptors::Diagnostics reported_when_it_starts;
  version.placement.complete(read(name, version, reported_when_it_starts), copy, version.source);
  sync_tree(copy.parent_path());
  sync_folder(folder_);
  sync_folder(folder_.parent_path());
}

descriptors::Environment ApplicationStore::environment() const {
  return environment_with_files(folder_.parent_path().parent_path());  // the store is DOMAIN/state/applications
}

descriptors::Application ApplicationStore::read(const std::string& name, const StoredVersion& version,
                                                descriptors::Diagnostics& diagnostics) const {
  return read(name, version, plan_of(name, version), diagnostics);
}

descriptors::Application ApplicationStore::read_with_plan(const std::string& name, StoredVersion version,
                                                          const std::string& plan,
                                                          descriptors::Diagnostics& diagnostics) const {
  const fs::path draft = plan_of(name, version).replace_extension("draft");
  write_file_atomically(draft, plan);
  if (version.plan.empty()) version.plan = plan_of_config_set;
  descriptors::Application application = read(name, version, draft, diagnostics);
  fs::remove(draft);
  return application;
}

Manifest ApplicationStore::replace_plan(const Manifest& manifest, const std::string& plan) const {
  write_file_atomically(plan_of(manifest.name, *manifest.current), plan);
  if (!manifest.current->plan.empty()) return manifest;
  // The file counts only once the manifest says that the version has a plan.
  Manifest next = manifest;
  next.current->plan = plan_of_config_set;
  replace(manifest, next);
  return next;
}

descriptors::Application ApplicationStore::read(const std::string& name, const StoredVersion& version,
                                                const fs::path& plan, descriptors::Diagnostics& diagnostics) const {
  const fs::path copy = folder_of(name, version);
  descriptors::ApplicationOptions options{.name = name, .display_prefix = name + "/"};
  options.environment = environment();
  if (!version.plan.empty()) {
    options.plan = plan;
    options.plan_display_name = fs::path{version.plan}.filename();
  }
  descriptors::Application application = descriptors::read_application(copy, options, diagnostics);
  version.placement.apply_to(application, diagnostics);
  const bool is_of_first_release = !version.placement.need;  // every later one records it
  if (is_of_first_release) keep_sessions_in_memory(application, diagnostics);
  return application;
}

void ApplicationStore::commit(const Manifest& manifest) const {
  const fs::path file = folder_ / manifest.name / manifest_file;
  if (!manifest.current) {
    remove_file_durably(file);
    return;
  }
  const json::object value{{"format", manifest_format},
                           {"started", manifest.started},
                           {"from_config", manifest.from_config},
                           {"sequence", manifest.sequence},
                           {"last_number", manifest.last_number},
                           {"current", version_to_json(manifest.current)},
                           {"previous", version_to_json(manifest.previous)},
                           {"stopped_because", manifest.stopped_because}};
  write_file_atomically(file, json::serialize(value) + "\n");
}

void ApplicationStore::replace(const Manifest& before, const Manifest& next) const {
  try {
    commit(next);
  } catch (const std::exception&) {
    try {
      if (find(next.name).value_or(Manifest{.name = next.name}) == next) commit(before);
    } catch (const std::exception&) {
      // The first failure is the one to report. sweep() keeps the versions of both manifests.
    }
    throw;
  }
}

void ApplicationStore::sweep(const Manifest& in_use) const try {
  std::vector<std::string> kept;
  for (const Manifest& manifest : {in_use, find(in_use.name).value_or(Manifest{})}) {
    if (manifest.current)
      kept.insert(kept.end(), {std::string{manifest_file}, std::to_string(manifest.current->number)});
    if (manifest.previous) kept.push_back(std::to_string(manifest.previous->number));
  }

  std::error_code left_for_the_next_sweep;
  for (const fs::path& path : entries_of(folder_ / in_use.name)) {
    if (!descriptors::contains(kept, path.filename().string())) remove_all(path, left_for_the_next_sweep);
  }
  if (kept.empty()) fs::remove(folder_ / in_use.name, left_for_the_next_sweep);
} catch (const std::exception&) {
  // For example, no file descriptor is free. The next sweep will try again.
}

void ApplicationStore::sweep_all() const {
  for (const fs::path& folder : entries_of(folder_)) sweep({.name = folder.filename()});
}

}  // namespace reeve::deployment
