// A domain: config.xml with the files that it names, as plain values. Once a server is chosen, whatever is targeted
// elsewhere is left out.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "descriptors/model/data_source.hpp"
#include "descriptors/model/logging.hpp"
#include "descriptors/model/named_list.hpp"
#include "descriptors/model/pools.hpp"
#include "descriptors/model/resources.hpp"
#include "descriptors/model/scheduling.hpp"
#include "descriptors/model/server.hpp"

namespace reeve::descriptors {

struct AppDeployment {
  std::string name;
  Location location;
  Targets targets;
  std::filesystem::path source_path;  // absolute; a relative one starts from the domain's folder
  std::optional<std::filesystem::path> plan_path;
  int deployment_order = 100;

  bool operator==(const AppDeployment&) const = default;
};

// Something that was left out, kept so that a message can say why it is not found.
struct TargetedElsewhere {
  std::string element;
  std::string name;
  Targets targets;

  bool operator==(const TargetedElsewhere&) const = default;
};

struct Domain {
  std::string name;
  Server server;  // the chosen one, else the only one, else the defaults
  bool targets_applied = false;
  std::vector<Server> servers;
  std::optional<Cluster> cluster;  // the one that `server` is in
  std::vector<Cluster> clusters;
  Scheduling scheduling;
  NamedList<ThreadFactory> thread_factories;
  std::vector<ThreadPool> thread_pools;
  std::optional<Logging> logging;
  NamedList<DataSource> data_sources;
  NamedList<Destination> destinations;
  NamedList<ConnectionFactory> connection_factories;
  std::vector<AppDeployment> app_deployments;  // by deployment order, then as written
  std::vector<TargetedElsewhere> targeted_elsewhere;

  bool operator==(const Domain&) const = default;
};

}  // namespace reeve::descriptors
