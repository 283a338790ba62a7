// A server's real parts and life cycle inside the test's process, without listeners or a supervisor.
#pragma once

#include <filesystem>
#include <future>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <gmock/gmock.h>

#include "server/deployment/lifecycle/deployer.hpp"
#include "server/deployment/reloader.hpp"
#include "server/domain/runtime.hpp"
#include "tests/server/deployment/module/observer.hpp"
#include "tests/server/support/temp_folder.hpp"

namespace reeve::deployment {

/// Records the events of the deployed versions, and holds or fails those that the test names. Thread-safe.
class Events final : public Observer {
 public:
  virtual ~Events() = default;

  void reach(const std::string& event) override EXCLUDES(mutex_);

  void hold(const std::string& event) EXCLUDES(mutex_);
  void fail(const std::string& event) EXCLUDES(mutex_);
  /// The event is no longer held, and no longer fails.
  void allow(const std::string& event) EXCLUDES(mutex_);
  void allow_all() EXCLUDES(mutex_);

  /// Fails the test if the event is never reached.
  void wait_for(const std::string& event) EXCLUDES(mutex_);
  std::vector<std::string> all() const EXCLUDES(mutex_);

 private:
  mutable Mutex mutex_;
  Condition changed_;
  std::vector<std::string> reached_ GUARDED_BY(mutex_);
  std::set<std::string> held_ GUARDED_BY(mutex_);
  std::set<std::string> failing_ GUARDED_BY(mutex_);
};

/// What a command has said.
struct Outcome {
  std::string error;  ///< empty if it has succeeded
  std::string diagnostics;
};

class InProcessServer : public ::testing::Test {
 protected:
  InProcessServer();
  ~InProcessServer() override;

  /// Writes an application whose events carry `label`. It has one thread for its calls.
  DeployRequest source(const std::string& name, const std::string& label);

  Outcome run(const std::function<void(Deployer&)>& command, const DeployOptions& options = {});
  std::future<Outcome> run_in_background(std::function<void(Deployer&)> command, const DeployOptions& options = {});

  Outcome deploy(const std::string& name, const std::string& label);
  Outcome redeploy(const std::string& name, const std::string& label, const DeployOptions& options = {});
  Outcome stop_by_force(const std::string& name);
  Outcome undeploy(const std::string& name);

  /// Writes config.xml with this content, and applies it.
  Outcome reload(const std::string& content);
  std::string app_deployment(const std::string& name, const std::string& label);

  /// Calls the application's bean. Returns the label of the version that answers, or "refused".
  std::string call(const std::string& name);
  std::future<std::string> call_in_background(const std::string& name);

  /// "none" for an application that the table does not have.
  std::string_view state_of(const std::string& name) const;
  std::vector<int> loaded_versions() const;
  std::set<std::string> stored_files(const std::string& name) const;

  Events events_;
  const testing::TempFolder scratch_;
  const DomainFolder folder_;
  const std::optional<UniqueFd> domain_lock_ = folder_.lock(never);
  const ConfigurationRef configuration_;
  domain::Runtime runtime_;
  LifeCycle life_cycle_{ApplicationStore{folder_.applications()}, runtime_.for_deployment(), configuration_};
  Reloader reloader_{folder_, runtime_.logging, life_cycle_, std::nullopt};
};

/// Makes `root` a domain with an empty config.xml.
DomainFolder make_domain(const std::filesystem::path& root);

}  // namespace reeve::deployment
