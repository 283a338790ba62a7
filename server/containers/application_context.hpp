// What the containers of one running application have in common, and what they use of the server.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "server/accounts/account_table.hpp"
#include "server/containers/binding.hpp"
#include "server/containers/data/data_source_client.hpp"
#include "server/containers/gate.hpp"
#include "server/containers/name_table.hpp"
#include "server/containers/quota.hpp"
#include "server/containers/restart_queue.hpp"
#include "server/containers/version_state.hpp"
#include "server/containers/web/open/open_replies.hpp"
#include "server/http/resource.hpp"
#include "server/support/log.hpp"

namespace reeve {
class Logging;
}

namespace reeve::host {
class Process;
}

namespace reeve::io {
class AlarmClock;
}

namespace reeve::metrics {
class OwnMetricsRegistry;
}

namespace reeve::threads {
class SelfTuningPool;
class Workers;
}  // namespace reeve::threads

namespace reeve::resources {
class Authenticator;
class Broker;
class DataSources;
class WorkExchange;
}  // namespace reeve::resources

namespace reeve::containers {

class Groups;
class GroupTable;
class MappedLibraries;
class ProcessResources;
class SessionBean;
class StateCaches;
class TimerStores;
class UploadStore;

/// Where libraries are prepared for loading.
struct Staging {
  std::filesystem::path folder;            ///< for the private copies
  std::vector<std::string> trial_command;  ///< see loader::try_library
};

/// The server's parts. They outlive every application.
struct Services {
  Logging& logging;
  tracing::Tracer& tracer;
  metrics::OwnMetricsRegistry& own_metrics;
  http::Budget& http_budget;
  threads::Workers& workers;
  threads::SelfTuningPool& pool;
  io::AlarmClock& alarms;
  resources::DataSources& data_sources;
  resources::Broker& broker;
  StateCaches& state_caches;
  resources::Authenticator& passwords;
  UploadStore& uploads;
  GroupTable& groups;
  TimerStores& timer_stores;
  NameTable<SessionBean>& beans;
  MappedLibraries& mapped_libraries;
  ProcessResources& process_resources;
  Staging staging;
  std::filesystem::path domain_folder;               ///< where the relative paths of key files start
  std::filesystem::path token_keys;                  ///< the folder for the keys that the server makes for applications
  resources::WorkExchange* work_exchange = nullptr;  ///< null outside a cluster
  /// Only the containers use these, so they are kept here.
  const std::unique_ptr<CountedResources> counted_resources = std::make_unique<CountedResources>();
};

/// Thread-safe. Code that uses it must keep the version from unloading, usually by holding a pass of one of its gates.
struct ApplicationContext {
  const Services& services;
  const std::string application;
  const int version;
  /// The two above, for resources that open an account on first use. They close it when this is gone.
  const accounts::OwnerRef owner;
  const Logger log;
  Dispatcher& dispatcher;
  const std::shared_ptr<http::Accounts> http_accounts;
  /// Starts a thread for each task.
  const std::shared_ptr<threads::Executor> daemons;
  /// A work manager without limits. It runs application code on behalf of threads that may not run any, as when an
  /// event thread refuses a work item whose listener must be told.
  const std::shared_ptr<threads::Executor> notices;
  /// Checks tokens and runs the authenticator. It is apart from the handlers' work managers, so that a request is
  /// identified before it waits for one of those.
  const std::shared_ptr<threads::Executor> sign_ins;
  /// The application's open event streams and WebSockets. All of its versions have the same.
  const std::shared_ptr<Groups> groups;

  Gate calls{};    ///< counts calls from outside: requests, other applications' calls, adapters' messages
  Gate work{};     ///< counts the work that the application schedules for itself
  Gate objects{};  ///< counts the objects in its modules that the server has yet to destroy

  VersionState state{};
  const Quotas quotas{*services.counted_resources, *owner};

  host::Process* process = nullptr;  ///< null unless it is isolated; set before its first library is opened
  mutable DataSourceClient data_source_client{{application, version}};
  mutable RestartQueue restart_queue{services.alarms};
  OpenReplies open_replies{};

  /// Runs `function` under `notices`. Does not block.
  void notify(std::string description, std::function<void()> function, CallContext context = {}) const;
};

}  // namespace reeve::containers
