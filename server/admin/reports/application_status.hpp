// What is reported about each application, as plain values.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "server/containers/state_caches.hpp"
#include "server/deployment/lifecycle/application_table.hpp"
#include "server/metrics/own_metrics.hpp"

namespace reeve::admin {

/// A version that is loaded but not in service.
struct LoadedVersion {
  int number = 0;
  bool is_draining = false;          ///< else it is starting
  std::vector<std::string> held_by;  ///< what still runs in it
};

struct ApplicationStatus {
  deployment::Manifest manifest;
  deployment::ApplicationState state = deployment::ApplicationState::stopped;
  std::optional<deployment::ApplicationState> activity;
  std::string reason;
  bool is_isolated = false;
  std::string process;  ///< which process it runs in, and why
  std::optional<pid_t> process_id;
  int crashes = 0;
  std::size_t waiting_for_restart = 0;
  std::size_t timers = 0;
  std::vector<std::string> context_roots;
  std::vector<LoadedVersion> loaded_versions;
  std::map<std::string, resources::StateCacheCounters> caches;
  metrics::OwnMetricsStatus own_metrics;  ///< only collect_status() fills it in
};

/// The last part of the path that a version was deployed from, such as "shop.war".
std::string source_file_name(const deployment::StoredVersion& version);

/// Thread-safe. The table and the caches outlive it.
class ApplicationReporter {
 public:
  ApplicationReporter(const deployment::ApplicationTable& table, const containers::StateCaches& caches)
      : table_(table), caches_(caches) {}

  /// The applications that are deployed, and those of which a version is still draining.
  std::vector<ApplicationStatus> all() const;

  /// One of those, without the cost of reporting the others.
  std::optional<ApplicationStatus> find(const std::string& name) const;

 private:
  ApplicationStatus status_of(const deployment::Deployed& application,
                              const std::vector<deployment::VersionRef>& loaded) const;

  const deployment::ApplicationTable& table_;
  const containers::StateCaches& caches_;
};

}  // namespace reeve::admin
