// All that `reeve status` and the metrics report, as plain values, and the functions that collect it.
//
// Collecting takes each part's mutex briefly and in turn. It never waits behind work or for application code.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "server/accounts/statement.hpp"
#include "server/admin/reports/application_status.hpp"
#include "server/admin/reports/thread_use.hpp"
#include "server/domain/running_domain.hpp"
#include "server/metrics/reply_metrics.hpp"
#include "server/tracing/tracer.hpp"

namespace reeve::admin {

struct ProcessStatus {
  std::string name;
  domain::DomainState state = domain::DomainState::running;
  pid_t pid = 0;
  std::string address;
  std::uint16_t port = 0;
  std::string scheme;
  std::optional<std::uint16_t> tls_port;
  Duration uptime{};
  int crashes = 0;
};

struct SelfTuningStatus {
  threads::PoolStatus pool;
  ThreadUse threads;
};

/// One version's instance of a work manager, its use of a named pool, or its daemon work.
struct ExecutorStatus {
  enum class Kind : std::uint8_t { work_manager, pool, daemon };
  enum class State : std::uint8_t { running, shut_down, removed };

  /// What the descriptors say about it.
  struct Declaration {
    std::string scope;
    std::string module;
    std::string settings;
    std::optional<std::string> request_class;
  };

  std::string application;  ///< empty for the server's own work
  std::optional<int> version;
  std::string name;
  Kind kind = Kind::work_manager;
  State state = State::running;
  std::optional<Declaration> declaration;  ///< none for an executor that the server makes by itself
  threads::ExecutorCounters counters;
  ThreadUse threads;
};

struct ThreadPoolStatus {
  std::string name;
  threads::NamedPoolStatus pool;
  ThreadUse threads;
};

struct QueueStatus {
  resources::DestinationStatus destination;
  std::vector<containers::ConsumerReport> consumers;
};

struct ServerStatus {
  ProcessStatus server;
  http::Counters http;
  std::vector<metrics::ComponentReplies> replies;
  tracing::TracerStatus tracer;
  resources::AuthenticatorCounters sign_ins;
  SelfTuningStatus self_tuning;
  std::vector<io::EventLoopStatus> event_threads;
  std::vector<ExecutorStatus> executors;
  std::vector<ThreadPoolStatus> thread_pools;
  std::vector<accounts::Statement> shared_resources;
  std::vector<resources::DataSourceStatus> data_sources;
  std::vector<QueueStatus> queues;
  std::vector<ApplicationStatus> applications;
  std::vector<containers::MappedLibrary> libraries;
};

ServerStatus collect_status(domain::RunningDomain& domain);

std::vector<QueueStatus> collect_queues(const resources::Broker& broker, const deployment::ApplicationTable& table);

}  // namespace reeve::admin
