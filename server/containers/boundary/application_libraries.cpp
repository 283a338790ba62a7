#include "server/containers/boundary/application_libraries.hpp"

#include <algorithm>
#include <chrono>
#include <iterator>
#include <optional>

#include <fmt/format.h>

#include "modules/host/control.hpp"
#include "modules/loader/trial.hpp"

namespace reeve::containers {
namespace {

constexpr std::chrono::seconds trial_timeout{20};

}  // namespace

loader::LibraryGraph library_graph_of(const descriptors::Application& application,
                                      const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> files;
  for (const descriptors::Module& module : application.modules) {
    files.insert(files.end(), module.libraries.begin(), module.libraries.end());
  }
  return {folder, files};
}

ApplicationLibraries::ApplicationLibraries(const descriptors::Application& application,
                                           const std::filesystem::path& folder, const Staging& staging,
                                           descriptors::Diagnostics& diagnostics)
    : application_(application),
      folder_(folder),
      diagnostics_(diagnostics),
      graph_(library_graph_of(application, folder)),
      needs_(graph_.process_needs()),
      trial_command_(application.isolation ? host_command(loader::trial_verb) : staging.trial_command),
      // Each application has its own folder, so that a path in a crash record shows whose library it was.
      stager_(folder, staging.folder / std::filesystem::path{application.name}.filename(),
              application.isolation ? loader::Destination::own_process : loader::Destination::server_process) {}

std::vector<std::string> ApplicationLibraries::host_command(std::string_view verb) const {
  std::vector<std::string> command{std::filesystem::read_symlink("/proc/self/exe").replace_filename("reeve-host"),
                                   std::string{host::protocol_argument}};
  for (const std::string& library : needs_.preload) command.push_back(std::string{host::preload_option} + library);
  command.emplace_back(verb);
  return command;
}

std::vector<std::string> ApplicationLibraries::process_command() const {
  std::int64_t memory_limit = application_.isolation.value().memory_limit.value_or(0);  // 0: none
  if (memory_limit != 0 && needs_.has_shadow_memory) {
    diagnostics_.warning({}, "its memory-limit is not applied, because a sanitizer reserves far more than any limit");
    memory_limit = 0;
  }
  std::vector<std::string> command = host_command(host::run_verb);
  command.insert(command.end(), {application_.name, std::to_string(memory_limit)});
  return command;
}

/// A library that nothing needs is probably a module that lacks REEVE_MODULE. If it is the only candidate, it is
/// returned, so that staging says so. Otherwise a module may be going to dlopen() it.
std::vector<std::filesystem::path> ApplicationLibraries::module_files(const descriptors::Module& module) const {
  std::vector<std::filesystem::path> modules;
  std::vector<std::filesystem::path> unused;
  for (const std::filesystem::path& file : module.libraries) {
    const loader::LibraryRole role = graph_.role_of(file);
    if (role != loader::LibraryRole::needed) (role == loader::LibraryRole::module ? modules : unused).push_back(file);
  }
  if (modules.empty()) return unused;
  for (const std::filesystem::path& file : unused) {
    diagnostics_.note(descriptors::Location{file.lexically_relative(folder_)},
                      "it is not loaded, because it has no REEVE_MODULE and no module links it");
  }
  return modules;
}

loader::StagedLibrary ApplicationLibraries::stage_file(const std::filesystem::path& file) {
  if (!application_.isolation && needs_.has_shadow_memory) {
    throw loader::LoadError{needs_.reason + ", so it can run only in a process of its own. Deploy it with --isolate"};
  }
  loader::StagedLibrary staged = stager_.stage(file);
  for (const std::string& warning : staged.warnings()) diagnostics_.warning({}, warning);
  return staged;
}

std::vector<loader::StagedLibrary> ApplicationLibraries::stage(const descriptors::Module& module) {
  std::vector<loader::StagedLibrary> all;
  for (const std::filesystem::path& file : module_files(module)) {
    all.push_back(stage_file(file));
    // An isolated application needs no trial: a library that fails to load harms only its own process.
    if (!application_.isolation) loader::try_library(all.back(), trial_command_, trial_timeout);
  }
  return all;
}

std::vector<descriptors::Name> ApplicationLibraries::check() {
  return check_components(application_, try_modules(), diagnostics_);
}

ClassesByModule ApplicationLibraries::try_modules() {
  ClassesByModule classes;
  classes.reserve(application_.modules.size());
  for (const descriptors::Module& module : application_.modules) classes.push_back(try_module(module));
  return classes;
}

std::optional<std::vector<RegisteredClass>> ApplicationLibraries::try_module(const descriptors::Module& module) {
  std::vector<RegisteredClass> classes;
  bool knows_all_classes = true;
  for (const std::filesystem::path& file : module_files(module)) {
    bool has_loaded = false;
    std::optional<std::string> answer;
    try {
      const loader::StagedLibrary staged = stage_file(file);
      loader::try_library(staged, trial_command_, trial_timeout);
      has_loaded = true;
      answer = loader::try_registration(
          staged, trial_command_, {module.context_parameters.begin(), module.context_parameters.end()}, trial_timeout);
      if (answer) {
        std::ranges::move(read_registered_classes(staged.display_name(), *answer), std::back_inserter(classes));
      } else {
        diagnostics_.note(descriptors::Location{staged.display_name()},
                          "its classes were not checked, because its REEVE_MODULE needs a running server");
      }
    } catch (const loader::LoadError& error) {
      // REEVE_MODULE may depend on files or variables that only the server has.
      has_loaded ? diagnostics_.warning({}, error.what()) : diagnostics_.error({}, error.what());
    }
    knows_all_classes = knows_all_classes && answer;
  }
  if (!knows_all_classes) return std::nullopt;
  if (!module.libraries.empty()) report_unregistered_classes(module, classes, diagnostics_);
  return classes;
}

}  // namespace reeve::containers
