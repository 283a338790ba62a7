#include "server/deployment/offline.hpp"

#include <cstdlib>
#include <utility>

#include "server/containers/boundary/application_libraries.hpp"
#include "server/containers/component_check.hpp"
#include "server/deployment/configuration/configuration.hpp"
#include "server/deployment/configuration/secret_files.hpp"
#include "server/deployment/dispatch/registered_routes.hpp"
#include "server/deployment/offline_names.hpp"
#include "server/deployment/store/application_store.hpp"
#include "server/support/errors.hpp"

namespace reeve::deployment {
namespace {

namespace fs = std::filesystem;

class ScratchFolder {
 public:
  ScratchFolder() : path_(fs::temp_directory_path() / "reeve-XXXXXX") {
    if (::mkdtemp(path_.data()) == nullptr) throw_errno("cannot create " + path_);
  }
  ~ScratchFolder() {
    std::error_code left_to_the_system;
    fs::remove_all(path_, left_to_the_system);
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  fs::path operator/(std::string_view name) const { return fs::path{path_} / name; }

 private:
  std::string path_;
};

bool holds_module_archives(const fs::path& folder) {
  if (!is_directory(folder) || exists(folder / "WEB-INF")) return false;
  return std::any_of(fs::directory_iterator{folder}, {}, [](const auto& entry) { return is_archive(entry.path()); });
}

struct SourceReading {
  descriptors::Application application;
  std::vector<descriptors::Name> beans_of_others;  ///< which its references need other applications to have
};

SourceReading read_source(const fs::path& source, descriptors::ApplicationOptions options, const Trial& trial,
                          descriptors::Diagnostics& diagnostics) {
  const bool checks = trial.purpose == Trial::Purpose::check;
  const ScratchFolder scratch;
  fs::path readable = absolute(source).lexically_normal();
  if (is_archive(source) || holds_module_archives(source)) {
    if (options.name.empty()) options.name = default_application_name(readable);
    readable = scratch / "application";
    unpack(source, readable);
  }
  descriptors::Application application = descriptors::read_application(readable, options, diagnostics);
  if (checks && !application.modules.empty() && is_directory(source) && !holds_module_archives(source)) {
    unpack(source, scratch / "application");  // a deploy copies the folder, and refuses some links and special files
  }
  for (const descriptors::Module& module : application.modules) {
    if (!checks || !is_directory(readable) || !module.libraries.empty()) continue;
    diagnostics.note({}, fmt::format("module '{}' has no library, so only its descriptors were checked", module.name));
  }
  const fs::path folder = is_directory(readable) ? readable : readable.parent_path();
  // A lone descriptor says nothing about libraries.
  if (!is_directory(readable) && readable.extension() != ".so") return {std::move(application)};
  Placement placement;
  placement.examine(application, folder);
  placement.apply_to(application, diagnostics);
  const containers::Staging staging{scratch / "libraries", trial.command};
  if (trial.purpose == Trial::Purpose::list_routes) add_registered_routes(application, folder, staging, diagnostics);
  if (!checks) return {std::move(application)};
  auto beans = try_libraries(application, folder, staging, diagnostics);
  return {std::move(application), std::move(beans)};
}

/// Without --server, two app-deployments that have targets may be meant for different servers.
bool is_surely_on_server(const descriptors::Application& application, const descriptors::Domain& domain) {
  const descriptors::AppDeployment* element = descriptors::find_named(domain.app_deployments, application.name);
  return domain.targets_applied || element == nullptr || element->targets.empty();
}

void add_names(OfflineNames& names, const std::vector<descriptors::Application>& applications,
               const descriptors::Domain& domain, descriptors::Diagnostics& diagnostics) {
  for (const descriptors::Application& application : applications) {
    if (is_surely_on_server(application, domain)) names.add(application, diagnostics);
  }
}

/// Checks the application against those that the domain already has. Their own faults are not reported.
void check_against_deployed(const SourceReading& source, const DomainFolder& folder, const descriptors::Domain& domain,
                            descriptors::Diagnostics& diagnostics) {
  OfflineNames names;
  try {
    descriptors::Diagnostics of_others;
    add_names(names, applications_of(folder, domain, {}, of_others), domain, of_others);
  } catch (const std::exception& error) {
    diagnostics.note({}, fmt::format("it was not checked against the deployed applications: {}", error.what()));
    return;
  }
  for (const descriptors::Name& bean : source.beans_of_others) {
    if (!names.may_have_bean(bean.value, source.application.name)) containers::report_missing_bean(bean, diagnostics);
  }
  names.add(source.application, diagnostics);
}

}  // namespace

std::vector<descriptors::Name> try_libraries(const descriptors::Application& application, const fs::path& folder,
                                             const containers::Staging& staging,
                                             descriptors::Diagnostics& diagnostics) {
  return containers::ApplicationLibraries{application, folder, staging, diagnostics}.check();
}

std::vector<descriptors::Application> applications_of(const DomainFolder& folder, const descriptors::Domain& domain,
                                                      const Trial& trial, descriptors::Diagnostics& diagnostics) {
  std::vector<descriptors::Application> applications;
  for (const descriptors::AppDeployment& element : domain.app_deployments) {
    try {
      if (!exists(element.source_path)) throw std::runtime_error{"there is no " + element.source_path.string()};
      applications.push_back(read_source(element.source_path,
                                         {.name = element.name,
                                          .plan = element.plan_path,
                                          .environment = environment_with_files(folder.root()),
                                          .display_prefix = element.name + "/"},
                                         trial, diagnostics)
                                 .application);
    } catch (const std::exception& error) {
      diagnostics.error(element.location, error.what());
    }
  }
  folder.check_format();
  const ApplicationStore store{folder.applications()};
  for (const Manifest& manifest : store.manifests()) {
    if (manifest.from_config) continue;
    applications.push_back(store.read(manifest.name, *manifest.current, diagnostics));
    if (trial.purpose == Trial::Purpose::list_routes) {
      const ScratchFolder scratch;
      add_registered_routes(applications.back(), store.folder_of(manifest.name, *manifest.current),
                            {scratch / "libraries", trial.command}, diagnostics);
    }
    if (const auto* element = descriptors::find_named(domain.app_deployments, manifest.name)) {
      report_deployed_twice(*element, diagnostics);
    }
  }
  return applications;
}

void report_deployed_twice(const descriptors::AppDeployment& element, descriptors::Diagnostics& diagnostics) {
  diagnostics.error(element.location, element.name + " has also been deployed from the command line",
                    "take this element out, or first run 'reeve undeploy' without it");
}

Inspection inspect(const InspectionRequest& request, descriptors::Diagnostics& diagnostics) {
  if (!exists(request.path)) throw std::runtime_error{"there is no " + request.path.string()};
  descriptors::DomainOptions options = domain_options(request.server, false);
  options.environment = environment_with_files(request.domain ? request.domain->root() : fs::path{});
  Inspection inspection;
  std::vector<descriptors::Application> applications;
  if (is_archive(request.path) || descriptors::classify(request.path) == descriptors::PathKind::application) {
    if (request.domain) inspection.domain = read_configuration(*request.domain, options, diagnostics)->domain;
    SourceReading source =
        read_source(request.path, {.name = request.name, .plan = request.plan, .environment = options.environment},
                    request.trial, diagnostics);
    if (request.trial.purpose == Trial::Purpose::check && !source.application.modules.empty()) {
      ApplicationStore::check_name(source.application.name);
      if (request.domain) check_against_deployed(source, *request.domain, *inspection.domain, diagnostics);
    }
    applications.push_back(std::move(source.application));
  } else if (request.plan || !request.name.empty()) {
    throw std::runtime_error{"--plan and --name are for an application, and " + request.path.string() + " is not one"};
  } else if (is_directory(request.path)) {
    const DomainFolder folder{request.path};
    inspection.domain = read_configuration(folder, options, diagnostics)->domain;
    applications = applications_of(folder, *inspection.domain, request.trial, diagnostics);
    OfflineNames names;
    add_names(names, applications, *inspection.domain, diagnostics);
  } else {
    inspection.domain = descriptors::read_domain(request.path, options, diagnostics);
  }
  for (const descriptors::Application& application : applications) {
    if (!application.process_reason.empty()) inspection.processes[application.name] = describe_process(application);
    inspection.applications.emplace_back(application, inspection.domain ? &*inspection.domain : nullptr, diagnostics);
  }
  return inspection;
}

}  // namespace reeve::deployment
