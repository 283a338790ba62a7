#include "server/admin/reports/server_status.hpp"

#include <unistd.h>

#include <map>
#include <set>
#include <utility>

#include "descriptors/explain.hpp"
#include "server/domain/shared_resources.hpp"

namespace reeve::admin {
namespace {

ExecutorStatus::Declaration declaration_of(const deployment::ExecutorInfo& info) {
  if (!info.work_manager) return {.scope = "domain", .settings = info.pool ? describe(*info.pool) : ""};
  const descriptors::ResolvedWorkManager& manager = *info.work_manager;
  return {.scope = std::string{to_string(manager.id.scope)},
          .module = manager.id.module,
          .settings = describe(manager),
          .request_class = manager.request_class ? std::optional{manager.request_class->id.name} : std::nullopt};
}

class ExecutorList {
 public:
  explicit ExecutorList(const threads::Workers& workers) : threads_(workers.snapshot()) {}

  /// One that a reload has removed is listed only until its work has ended.
  void add(const deployment::Executors& executors, std::optional<int> version) {
    using enum ExecutorStatus::Kind;
    for (const deployment::ExecutorInfo& info : executors.list()) {
      ExecutorStatus status = status_of(*info.executor, info.pool ? pool : work_manager, version);
      if (!info.in_use && status.counters.pending + status.counters.executing + status.counters.deferred == 0) continue;
      if (!info.in_use) status.state = ExecutorStatus::State::removed;
      status.declaration = declaration_of(info);
      rows_.push_back(std::move(status));
    }
  }

  /// For an executor that no descriptor declares. It is listed once it has been given work.
  void add_if_used(const threads::Executor& executor, ExecutorStatus::Kind kind, std::optional<int> version) {
    ExecutorStatus status = status_of(executor, kind, version);
    const threads::ExecutorCounters& counters = status.counters;
    if (counters.pending + counters.executing + counters.completed + counters.rejected == 0) return;
    rows_.push_back(std::move(status));
  }

  /// For a work manager of the server's own that no descriptor declares.
  void add_of_server(const threads::Executor& executor) {
    rows_.push_back(status_of(executor, ExecutorStatus::Kind::work_manager, std::nullopt));
  }

  std::vector<ExecutorStatus> take() { return std::move(rows_); }

 private:
  ExecutorStatus status_of(const threads::Executor& executor, ExecutorStatus::Kind kind,
                           std::optional<int> version) const {
    return {.application = executor.application(),
            .version = version,
            .name = executor.name(),
            .kind = kind,
            .state = executor.is_shut_down() ? ExecutorStatus::State::shut_down : ExecutorStatus::State::running,
            .counters = executor.counters(),
            .threads = threads_.of(executor)};
  }

  const ThreadUseTable threads_;
  std::vector<ExecutorStatus> rows_;
};

std::vector<ExecutorStatus> collect_executors(const domain::Runtime& runtime,
                                              const deployment::ApplicationTable& table) {
  ExecutorList list{runtime.workers};
  for (const deployment::VersionRef& version : table.versions()) {
    list.add(version->executors(), version->number());
    list.add_if_used(*version->application().context().daemons, ExecutorStatus::Kind::daemon, version->number());
  }
  list.add(runtime.own_executors, std::nullopt);
  list.add_of_server(*runtime.background);
  return list.take();
}

/// Leaves out the applications that have been undeployed.
std::vector<metrics::ComponentReplies> collect_replies(const metrics::ReplyMetrics& counted,
                                                       const deployment::ApplicationTable& table) {
  std::set<std::string> listed{""};
  for (const deployment::Deployed& application : table.all()) listed.insert(application.manifest.name);
  std::vector<metrics::ComponentReplies> replies = counted.read();
  std::erase_if(replies, [&listed](const auto& each) { return !listed.contains(each.application); });
  return replies;
}

/// Counts each executor's threads for the pool that they belong to.
void add_threads_to_pools(ServerStatus& status) {
  for (const ExecutorStatus& executor : status.executors) {
    if (executor.kind == ExecutorStatus::Kind::work_manager) status.self_tuning.threads += executor.threads;
    if (executor.kind != ExecutorStatus::Kind::pool) continue;
    for (ThreadPoolStatus& pool : status.thread_pools) {
      if (pool.name == executor.name) pool.threads += executor.threads;
    }
  }
}

}  // namespace

ServerStatus collect_status(domain::RunningDomain& domain) {
  const domain::Runtime& runtime = domain.runtime();
  const deployment::ApplicationTable& table = domain.life_cycle().table();
  ServerStatus status{.server = {.name = domain.life_cycle().configuration()->domain.server.name,
                                 .state = domain.state(),
                                 .pid = ::getpid(),
                                 .address = domain.address(),
                                 .port = domain.port(),
                                 .scheme = std::string{domain.scheme()},
                                 .tls_port = domain.tls_port(),
                                 .uptime = domain.uptime(),
                                 .crashes = domain.earlier_crashes()},
                      .http = domain.http_counters(),
                      .replies = collect_replies(runtime.replies, table),
                      .tracer = runtime.tracer.status(),
                      .sign_ins = runtime.authenticator.counters(),
                      .self_tuning = {.pool = runtime.pool.status()},
                      .event_threads = runtime.events.status(),
                      .executors = collect_executors(runtime, table),
                      .shared_resources = domain::shared_resources(domain),
                      .data_sources = runtime.data_sources.status(),
                      .queues = collect_queues(runtime.broker, table),
                      .applications = ApplicationReporter{table, runtime.state_caches}.all(),
                      .libraries = runtime.mapped_libraries.entries()};
  for (const auto& pool : runtime.limits.pools()) status.thread_pools.push_back({pool->name(), pool->status()});
  add_threads_to_pools(status);
  for (ApplicationStatus& application : status.applications) {
    application.own_metrics = runtime.own_metrics.status_of(application.manifest.name);
  }
  return status;
}

std::vector<QueueStatus> collect_queues(const resources::Broker& broker, const deployment::ApplicationTable& table) {
  std::map<std::string, std::vector<containers::ConsumerReport>> consumers;
  for (const deployment::VersionRef& version : table.versions()) {
    for (const auto& consumer : version->application().consumers()) consumers[consumer.destination].push_back(consumer);
  }
  std::vector<QueueStatus> queues;
  for (const auto& destination : broker.status()) queues.push_back({destination, consumers[destination.name]});
  return queues;
}

}  // namespace reeve::admin
