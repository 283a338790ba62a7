// The operator's verbs on applications. Each returns when its effect holds, or throws and has changed nothing.
// They block, so they are called on workers. Make one Deployer for each command.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "server/deployment/lifecycle/life_cycle.hpp"

namespace reeve::deployment {

struct DeployRequest {
  std::string name;
  std::filesystem::path source;
  /// An empty path is no plan. Without any, a redeployment keeps the plan that it has.
  std::optional<std::filesystem::path> plan;
  std::optional<bool> isolate;  ///< without it, a redeployment stays as it is
  bool start = true;
  Progress progress;
};

class Deployer {
 public:
  Deployer(LifeCycle& life_cycle, const DeployOptions& options, descriptors::Diagnostics& diagnostics)
      : life_cycle_(life_cycle), options_(options), diagnostics_(diagnostics) {}

  void deploy(const DeployRequest& request);
  void redeploy(const DeployRequest& request);
  void roll_back(const std::string& name);

  /// Interrupts whatever else is being done to the application, such as a redeployment whose start hangs.
  void undeploy(const std::string& name);

  /// An app-deployment whose source could not be deployed gets a new attempt.
  void start(const std::string& name);

  /// If `forced`, it interrupts as undeploy() does, and works even if the disk is full.
  /// Unless `forced`, it also throws when work is still running at the deadline. The application is stopped even so.
  void stop(const std::string& name, bool forced);

 private:
  /// Whose applications a verb may change. config.xml's app-deployments can only be started and stopped.
  enum class Owner : std::uint8_t { anyone, command_line };

  void check_request(const std::string& name, Owner owner) const;
  Manifest require_deployed(const DeploymentLock& lock, Owner owner) const;
  std::vector<VersionRef> loaded_versions(const std::string& name) const;
  void finish(const Draining& draining, const std::stop_token& interruption = {});

  LifeCycle& life_cycle_;
  const DeployOptions options_;
  descriptors::Diagnostics& diagnostics_;
};

}  // namespace reeve::deployment
