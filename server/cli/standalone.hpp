// What `reeve run` and a test's server have in common: a domain that is made on the spot, for applications that are
// given by their paths. Failures are exceptions whose text is for the user.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "descriptors/model/domain.hpp"
#include "server/deployment/store/domain_folder.hpp"

namespace reeve::cli {

struct StandaloneDomain {
  std::filesystem::path root;  ///< is created if need be
  std::vector<std::string> applications;
  /// Is read where it is. Without one, `root` gets the default domain's files, unless it has a configuration already.
  std::optional<std::filesystem::path> config;
  /// The URL for the default data source, in place of its own.
  std::optional<std::string> database_url;
  /// Applied after the applications have been added.
  deployment::Overrides overrides;
};

/// The applications are app-deployments of the result, after those of its config.xml. If `config` declares no data
/// source, or no queues, the default domain's are added. Takes the domain's lock for as long as it writes.
deployment::DomainFolder open_standalone(const StandaloneDomain& wanted);

}  // namespace reeve::cli
