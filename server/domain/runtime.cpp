#include "server/domain/runtime.hpp"

#include "server/containers/messaging/crash_report.hpp"
#include "server/deployment/configuration/settings.hpp"
#include "server/deployment/configuration/telemetry_settings.hpp"
#include "server/deployment/lifecycle/run_and_wait.hpp"
#include "server/resources/cluster/jetstream_store.hpp"
#include "server/resources/cluster/work_exchange.hpp"
#include "server/resources/messaging/split_store.hpp"
#include "server/resources/messaging/sqlite_store.hpp"

namespace reeve::domain {
namespace {

http::Budget::Totals budget_totals(const descriptors::WebServer& web) {
  return {.connections = deployment::settings_of(web).max_connections,
          .request_bodies = web.max_post_memory,
          .unsent_replies = web.max_reply_memory};
}

std::shared_ptr<threads::Executor> own_work_manager(threads::SelfTuningPool& pool, std::string name) {
  return std::make_shared<threads::WorkManager>(pool, std::move(name), accounts::Owner{},
                                                threads::WorkManagerSettings{.is_essential = true});
}

/// Resolves the domain after creating its named pools, which the server's own executors may refer to.
descriptors::Resolution with_pools(deployment::SharedLimits& limits, const descriptors::Domain& domain) {
  limits.configure(domain);
  return descriptors::Resolution{domain};
}

std::shared_ptr<resources::Cluster> join_cluster(const descriptors::Domain& domain, const Logger& log) {
  if (!domain.cluster) return nullptr;
  return std::make_shared<resources::Cluster>(deployment::settings_of(*domain.cluster, domain.server), log);
}

std::shared_ptr<resources::MessageStore> open_message_store(const deployment::DomainFolder& folder,
                                                            const std::shared_ptr<resources::Cluster>& cluster,
                                                            const std::optional<host::Crash>& previous_crash,
                                                            const Logger& log) {
  const resources::CrashReport crash = containers::crash_report_of(previous_crash);
  auto embedded = resources::open_sqlite_message_store(folder.message_store(), log, {.previous_crash = crash});
  if (!cluster) return embedded;
  return resources::split_message_store(std::move(embedded),
                                        resources::open_jetstream_message_store(cluster, log, crash));
}

}  // namespace

Runtime::Runtime(const deployment::DomainFolder& domain_folder, const deployment::Configuration& configuration,
                 std::vector<std::string> trial_command, const std::optional<host::Crash>& previous_crash,
                 std::function<void()> on_failure)
    : folder(domain_folder),
      logging(deployment::log_settings(configuration.domain, folder)),
      events(deployment::event_pool_settings(configuration.domain.server, threads::Sensor{}.usable_cpus()),
             logging.logger("reeve.events")),
      stuck_watch(workers, deployment::stuck_settings(configuration.domain.server), logging.logger("reeve.stuck")),
      worker_factory(deployment::worker_factory_settings(configuration.domain.server), logging.logger("reeve.threads")),
      pool(workers, worker_factory, deployment::pool_settings(configuration.domain.server),
           logging.logger("reeve.threads")),
      background(own_work_manager(pool, "housekeeping")),
      own_executors(limits, stuck_watch, with_pools(limits, configuration.domain), 0, log),
      housekeeping(configuration.domain.server.housekeeping_dispatch_policy
                       ? own_executors.bind("", configuration.domain.server.housekeeping_dispatch_policy->value)
                             .target()
                             .executor
                       : background),
      authenticator({}, own_work_manager(pool, "sign-in")),
      data_sources(deployment::thread_per_task(workers, "data-source"), logging.logger("reeve.data")),
      cluster(join_cluster(configuration.domain, logging.logger("reeve.cluster"))),
      work_exchange(cluster ? std::make_shared<resources::WorkExchange>(cluster) : nullptr),
      broker(open_message_store(folder, cluster, previous_crash, logging.logger("reeve.messaging")), alarms,
             logging.logger("reeve.messaging"), housekeeping),
      state_caches(folder.passivated_state(), {.memory = configuration.domain.server.overload.max_state_memory}, alarms,
                   housekeeping, logging.logger("reeve.passivation")),
      timer_stores(folder.timer_records(), cluster, configuration.domain.server.name),
      services{logging,
               tracer,
               own_metrics,
               *http_budget,
               workers,
               pool,
               alarms,
               data_sources,
               broker,
               state_caches,
               authenticator,
               uploads,
               groups,
               timer_stores,
               beans,
               mapped_libraries,
               process_resources,
               {folder.library_copies(), std::move(trial_command)},
               folder.root(),
               folder.token_keys(),
               work_exchange.get()},
      on_failure_(std::move(on_failure)) {}

void Runtime::configure(const deployment::Configuration& configuration) {
  const descriptors::Domain& domain = configuration.domain;
  const descriptors::Server& server = domain.server;

  // The steps that can fail come first, so that a failure leaves little to undo.
  containers::WebSettings web{.overload_status = server.web.overload_response_code};
  if (server.web.trusted_proxy) web.proxy.emplace(*server.web.trusted_proxy);
  const LogSettings logs = deployment::log_settings(domain, folder);
  web.telemetry = {.tracer = &tracer, .replies = &replies};
  if (server.web.access_log) {
    const auto json = deployment::access_log_json_settings(server.web, logs);
    web.telemetry.access_log = {logging.file_logger(folder.root() / *server.web.access_log, json), json};
  }
  logging.configure(logs);
  broker.configure(deployment::destination_settings(domain));

  const deployment::TracingChoice tracing = deployment::choose_tracing(server, folder);
  for (const std::string& warning : tracing.warnings) log.write(LogLevel::warn, warning);
  tracer.configure(tracing.settings);
  web_router.configure(std::move(web));
  http_budget->set_totals(budget_totals(server.web));
  services.counted_resources->upload_disk.set_total(server.web.max_post_disk.value_or(uploads.default_total()));
  services.counted_resources->timers.set_total(static_cast<std::size_t>(server.overload.max_timers));
  services.counted_resources->handles.set_total(static_cast<std::size_t>(server.overload.max_handles));
  authenticator.replace_users(configuration.users);
  data_sources.configure(deployment::data_source_settings(domain, folder));
  events.set_overstay(server.event_pool.overstay);
  stuck_watch.configure(deployment::stuck_settings(server));
  pool.change(deployment::pool_settings(server));
  own_executors.follow(with_pools(limits, domain));
  arm(server.overload);
}

deployment::ServerParts Runtime::for_deployment() {
  return {.for_versions = {services, limits, stuck_watch, log},
          .names = {web_router.routes(), beans},
          .copier = housekeeping != background ? housekeeping : nullptr,
          .configure = std::bind_front(&Runtime::configure, this)};
}

void Runtime::arm(const descriptors::OverloadProtection& overload) {
  if (overload.failure_trigger == armed_.failure_trigger && overload.failure_action == armed_.failure_action) return;
  armed_ = overload;
  failure_trigger_.reset();
  failed = false;
  web_router.set_admin_state(false);
  if (!overload.failure_trigger) return;

  const auto on_change = [this, action = overload.failure_action](bool tripped) {
    failed = tripped;
    if (tripped) {
      log.error("the server has failed: as many threads are stuck as its server-failure-trigger allows");
    } else {
      log.warn("the server has recovered: its stuck threads have returned");
    }
    if (action == descriptors::FailureAction::admin_state) web_router.set_admin_state(tripped);
    if (action == descriptors::FailureAction::force_shutdown && tripped) on_failure_();
  };
  failure_trigger_ = std::make_unique<threads::StuckTrigger>(
      stuck_watch, deployment::rule_of(*overload.failure_trigger, {}), on_change);
}

}  // namespace reeve::domain
