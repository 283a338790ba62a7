#include "server/deployment/store/placement.hpp"

#include <functional>

#include "server/containers/boundary/application_libraries.hpp"

namespace reeve::deployment {

Placement Placement::next(std::optional<bool> isolate_flag) const {
  if (!isolate_flag) return {.isolate = isolate, .no_isolate = no_isolate};
  return {.isolate = *isolate_flag, .no_isolate = !*isolate_flag};
}

void Placement::apply_to(descriptors::Application& application, descriptors::Diagnostics& diagnostics) const {
  for (const std::string& file : copied_libraries) {
    diagnostics.note({}, file + " lies outside the application, so a copy of it is deployed with the version");
  }
  std::string& reason = application.process_reason;
  if (application.isolation) {
    reason = "its descriptors ask for isolation";
    if (no_isolate) diagnostics.warning({}, "--no-isolate has no effect, because " + reason);
  } else if (isolate) {
    reason = "it was deployed with --isolate";
    application.isolation.emplace();
  } else if (!need) {
    reason = "an earlier release deployed this version there";
  } else if (need->empty()) {
    reason = "it needs only the C and C++ runtime";
  } else if (no_isolate) {
    reason = "it was deployed with --no-isolate, although " + *need;
    diagnostics.warning({}, "--no-isolate keeps it in the server's process, although " + *need,
                        "its process-wide state can crash the server, above all at a redeploy");
  } else {
    reason = *need;
    application.isolation.emplace();
  }
}

std::string describe_process(const descriptors::Application& application) {
  const std::string process = application.isolation ? "a process of its own" : "the server's process";
  return "runs in " + process + ", because " + application.process_reason;
}

void Placement::examine(const descriptors::Application& application, const std::filesystem::path& folder) {
  const loader::LibraryGraph graph = containers::library_graph_of(application, folder);
  need = graph.process_needs().reason;
  for (const auto& library : graph.outside_libraries(std::identity{})) copied_libraries.push_back(library.source);
}

void Placement::complete(const descriptors::Application& application, const std::filesystem::path& folder,
                         const std::filesystem::path& source) {
  const auto original_of = [&](const std::filesystem::path& file) {
    if (is_directory(source)) return source / file.lexically_relative(folder);
    return source.extension() == ".so" ? source : file;  // nothing is relative to the inside of an archive
  };
  const loader::LibraryGraph graph = containers::library_graph_of(application, folder);
  for (const loader::OutsideLibrary& library : graph.outside_libraries(original_of)) {
    copy_file(library.source, library.destination, std::filesystem::copy_options::overwrite_existing);
    copied_libraries.push_back(library.source);
  }
  need = graph.process_needs().reason;
  no_isolate = no_isolate && !need->empty();  // otherwise it has only undone an --isolate
}

}  // namespace reeve::deployment
