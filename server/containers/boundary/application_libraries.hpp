// One application's libraries on their way into a process: which of them are modules, what they need of that process,
// and their private copies. Not thread-safe. Everything here reads files.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "descriptors/diagnostics.hpp"
#include "descriptors/model/application.hpp"
#include "modules/loader/library_graph.hpp"
#include "modules/loader/staged_library.hpp"
#include "server/containers/application_context.hpp"
#include "server/containers/component_check.hpp"
#include "server/containers/registered_classes.hpp"

namespace reeve::containers {

/// `folder` holds the application's files.
loader::LibraryGraph library_graph_of(const descriptors::Application& application, const std::filesystem::path& folder);

class ApplicationLibraries {
 public:
  /// `application` and `diagnostics` outlive this. The libraries are prepared for the process that it is to run in.
  ApplicationLibraries(const descriptors::Application& application, const std::filesystem::path& folder,
                       const Staging& staging, descriptors::Diagnostics& diagnostics);

  /// The command that starts the application's own process.
  std::vector<std::string> process_command() const;

  /// Copies the libraries that define `module`'s components. For the server's process, each is first loaded in a trial.
  /// Throws loader::LoadError.
  std::vector<loader::StagedLibrary> stage(const descriptors::Module& module);

  /// Reports what a start would report about the libraries and the classes that they register, by running them in trial
  /// processes. None of them enters this process. Returns the beans that it needs from other applications.
  std::vector<descriptors::Name> check();

  /// The first half of check(): returns what each module registers.
  ClassesByModule try_modules();

 private:
  std::vector<std::filesystem::path> module_files(const descriptors::Module& module) const;
  loader::StagedLibrary stage_file(const std::filesystem::path& file);
  std::vector<std::string> host_command(std::string_view verb) const;
  /// Returns the classes that its libraries register, unless one of them could not be asked.
  std::optional<std::vector<RegisteredClass>> try_module(const descriptors::Module& module);

  const descriptors::Application& application_;
  const std::filesystem::path folder_;
  descriptors::Diagnostics& diagnostics_;
  const loader::LibraryGraph graph_;
  const loader::ProcessNeeds needs_;
  const std::vector<std::string> trial_command_;
  loader::LibraryStager stager_;
};

}  // namespace reeve::containers
