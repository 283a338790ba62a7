// The operator's verbs on applications. Each returns when its effect holds, or throws and has changed nothing.
// Thread-safe; for workers.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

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
  void undeploy(const std::string& name);
  void start(const std::string& name);

  /// Unless `forced`, it also throws when work is still running at the deadline. The application is stopped even so.
  void stop(const std::string& name, bool forced);

 private:
  enum class Owner : std::uint8_t { anyone, command_line };

  Manifest require_deployed(const DeploymentLock& lock, Owner owner) const;
  void finish(const Draining& draining);

  LifeCycle& life_cycle_;
  const DeployOptions options_;
  descriptors::Diagnostics& diagnostics_;
};

}  // namespace reeve::deployment
