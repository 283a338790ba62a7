// The composition root: the server's parts, built from a configuration and kept in step with it. Each part is
// thread-safe; configure() is for one thread at a time.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "modules/host/crash.hpp"
#include "server/containers/application_context.hpp"
#include "server/containers/boundary/mapped_libraries.hpp"
#include "server/containers/boundary/process_resources.hpp"
#include "server/containers/state_caches.hpp"
#include "server/containers/web/open/groups.hpp"
#include "server/containers/web/upload_store.hpp"
#include "server/containers/web/web_router.hpp"
#include "server/containers/work/timer_stores.hpp"
#include "server/deployment/configuration/configuration.hpp"
#include "server/deployment/dispatch/executors.hpp"
#include "server/deployment/lifecycle/server_parts.hpp"
#include "server/http/budget.hpp"
#include "server/io/event_alarm_clock.hpp"
#include "server/logging/logging.hpp"
#include "server/metrics/own_metrics.hpp"
#include "server/metrics/reply_metrics.hpp"
#include "server/resources/data/data_sources.hpp"
#include "server/resources/messaging/broker.hpp"
#include "server/resources/users/authenticator.hpp"
#include "server/tracing/tracer.hpp"

namespace reeve::resources {
class Cluster;
}

namespace reeve::domain {

struct Runtime {
  /// `on_failure` is called when the server-failure-trigger asks for a shutdown. It must not block.
  Runtime(const deployment::DomainFolder& domain_folder, const deployment::Configuration& configuration,
          std::vector<std::string> trial_command, const std::optional<host::Crash>& previous_crash,
          std::function<void()> on_failure);

  /// Applies all that can change while the server runs. Throws if a log or a store cannot be written.
  void configure(const deployment::Configuration& configuration);

  /// The parts that the life cycle of applications works with.
  deployment::ServerParts for_deployment();

  const deployment::DomainFolder folder;
  Logging logging;
  const Logger log = logging.logger("reeve.server");
  tracing::Tracer tracer{logging.logger("reeve.tracing")};
  metrics::ReplyMetrics replies;
  metrics::OwnMetricsRegistry own_metrics;
  const std::shared_ptr<http::Budget> http_budget =
      std::make_shared<http::Budget>(http::Budget::Totals{}, logging.logger("reeve.http"));

  threads::Workers workers;
  io::EventPool events;
  io::EventAlarmClock alarms{events.loop(0)};
  threads::StuckWatch stuck_watch;
  ThreadFactory worker_factory;
  threads::SelfTuningPool pool;
  deployment::SharedLimits limits{workers, pool, logging.logger("reeve.threads")};

  /// The server's own work does not count against the shared capacity. Housekeeping runs in the background too, unless
  /// the operator names a housekeeping-dispatch-policy.
  const std::shared_ptr<threads::Executor> background;
  deployment::Executors own_executors;
  const std::shared_ptr<threads::Executor> housekeeping;

  resources::Authenticator authenticator;
  resources::DataSources data_sources;
  // Both are null outside a cluster.
  const std::shared_ptr<resources::Cluster> cluster;
  const std::shared_ptr<resources::WorkExchange> work_exchange;
  resources::Broker broker;

  containers::StateCaches state_caches;
  containers::UploadStore uploads{pool, folder.uploads(), logging.logger("reeve.http")};
  containers::GroupTable groups{cluster.get()};
  containers::TimerStores timer_stores;
  containers::NameTable<containers::SessionBean> beans;
  containers::MappedLibraries mapped_libraries;
  containers::ProcessResources process_resources;
  containers::WebRouter web_router{alarms, logging.logger("reeve.overload")};
  const containers::Services services;

  /// Whether the failure trigger has tripped.
  std::atomic<bool> failed{false};

 private:
  void arm(const descriptors::OverloadProtection& overload);

  const std::function<void()> on_failure_;
  descriptors::OverloadProtection armed_;
  std::unique_ptr<threads::StuckTrigger> failure_trigger_;
};

}  // namespace reeve::domain
