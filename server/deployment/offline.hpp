// `check` and `explain`: reads what a path holds with the code that deploys it, and needs no server. Blocks.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "descriptors/resolution.hpp"
#include "server/containers/application_context.hpp"
#include "server/deployment/store/domain_folder.hpp"

namespace reeve::deployment {

/// Whether libraries are run in trial processes, and what for.
struct Trial {
  enum class Purpose : std::uint8_t { none, check, list_routes };

  std::vector<std::string> command;
  Purpose purpose = Purpose::none;
};

struct InspectionRequest {
  std::filesystem::path path;          ///< a domain, an application in any form that can be deployed, or one descriptor
  std::optional<DomainFolder> domain;  ///< for an application
  std::optional<std::string> server;
  std::string name;
  std::optional<std::filesystem::path> plan;
  Trial trial;
};

struct Inspection {
  std::optional<descriptors::Domain> domain;
  std::vector<descriptors::Resolution> applications;  ///< of a domain, all that it deploys
  std::map<std::string, std::string> processes;       ///< by application: which process it runs in, and why
};

Inspection inspect(const InspectionRequest& request, descriptors::Diagnostics& diagnostics);

/// The descriptors of every application that the domain would run. What is wrong with them is reported.
std::vector<descriptors::Application> applications_of(const DomainFolder& folder, const descriptors::Domain& domain,
                                                      const Trial& trial, descriptors::Diagnostics& diagnostics);

/// Reports that an application of the element's name has been deployed from the command line.
void report_deployed_twice(const descriptors::AppDeployment& element, descriptors::Diagnostics& diagnostics);

/// Reports each library that could not be loaded, and each class that none registers. No library enters this process.
/// Returns the beans that the application needs other applications to have.
std::vector<descriptors::Name> try_libraries(const descriptors::Application& application,
                                             const std::filesystem::path& folder, const containers::Staging& staging,
                                             descriptors::Diagnostics& diagnostics);

}  // namespace reeve::deployment
