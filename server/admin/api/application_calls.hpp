// The handlers of the routes that list and change applications. Thread-safe; for workers.
#pragma once

#include <string>

#include "server/admin/api/api_route.hpp"
#include "server/admin/api/uploads.hpp"
#include "server/admin/reports/application_status.hpp"
#include "server/deployment/lifecycle/deployer.hpp"

namespace reeve::admin {

class ApplicationCalls {
 public:
  /// `listener` has the fields that tell a client where the applications answer. They are added to a deployment's
  /// reply.
  ApplicationCalls(deployment::LifeCycle& life_cycle, const containers::StateCaches& caches, Uploads uploads,
                   json::object listener);

  json::object list(const ApiCall& call) const;
  json::object upload(const ApiCall& call) const;
  json::object deploy(const ApiCall& call) const;
  json::object redeploy(const ApiCall& call) const;
  json::object roll_back(const ApiCall& call) const;
  json::object undeploy(const ApiCall& call) const;
  json::object start(const ApiCall& call) const;
  json::object stop(const ApiCall& call) const;

 private:
  using DeployVerb = void (deployment::Deployer::*)(const deployment::DeployRequest&);

  deployment::Deployer deployer_for(const ApiCall& call) const;
  json::object deploy_with(DeployVerb verb, const ApiCall& call) const;
  json::object deploy_from(const std::filesystem::path& source, DeployVerb verb, const ApiCall& call) const;
  void log_current_version(const std::string& name) const;
  json::object report_on(const std::string& name) const;

  deployment::LifeCycle& life_cycle_;
  const ApplicationReporter reporter_;
  const Uploads uploads_;
  const json::object listener_;
};

}  // namespace reeve::admin
