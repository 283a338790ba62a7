#include "server/deployment/configuration/settings.hpp"

#include <sys/resource.h>

#include <algorithm>

#include "server/deployment/configuration/json_formatter_settings.hpp"

namespace reeve::deployment {
namespace {

LogLevel level_of(descriptors::LogLevel level) {
  switch (level) {
    case descriptors::LogLevel::trace: return LogLevel::trace;
    case descriptors::LogLevel::debug: return LogLevel::debug;
    case descriptors::LogLevel::info: return LogLevel::info;
    case descriptors::LogLevel::warn: return LogLevel::warn;
    case descriptors::LogLevel::error: return LogLevel::error;
    case descriptors::LogLevel::fatal: return LogLevel::fatal;
    case descriptors::LogLevel::off: break;
  }
  return LogLevel::off;
}

threads::PoolKind kind_of(descriptors::PoolKind kind) {
  switch (kind) {
    case descriptors::PoolKind::bounded: return threads::PoolKind::bounded;
    case descriptors::PoolKind::unbounded: return threads::PoolKind::unbounded;
    case descriptors::PoolKind::queueless: return threads::PoolKind::queueless;
    case descriptors::PoolKind::scheduled: break;
  }
  return threads::PoolKind::scheduled;
}

std::size_t size_of(int count) { return static_cast<std::size_t>(count); }

std::vector<std::string> values_of(const std::vector<descriptors::Name>& names) {
  std::vector<std::string> values(names.size());
  std::ranges::transform(names, values.begin(), &descriptors::Name::value);
  return values;
}

LogDestination destination_of(const descriptors::LogHandler& handler, const DomainFolder& folder) {
  using Kind = LogDestination::Kind;
  if (handler.kind == descriptors::LogHandlerKind::console) {
    return {.kind = handler.standard_error ? Kind::standard_error : Kind::standard_output};
  }
  LogDestination file{.kind = Kind::file, .path = folder.root() / handler.file, .append = handler.append};
  if (handler.kind == descriptors::LogHandlerKind::size_rotating) {
    file.kind = Kind::size_rotating_file;
    file.rotate_size = handler.rotate_size;
    file.max_backups = size_of(handler.max_backup_index);
  } else if (handler.kind == descriptors::LogHandlerKind::periodic) {
    file.kind = Kind::periodic_file;
    file.suffix = handler.suffix.value;
  }
  return file;
}

}  // namespace

LogSettings log_settings(const descriptors::Domain& domain, const DomainFolder& folder) {
  if (!domain.logging) return default_log_settings(folder.logs());
  LogSettings settings{.root_level = level_of(domain.logging->root.level.value_or(descriptors::LogLevel::info)),
                       .root_handlers = values_of(domain.logging->root.handlers)};
  if (!domain.logging->root.location.known()) {
    // Without a root-logger the server's own errors would go nowhere.
    settings.handlers = default_log_settings(folder.logs()).handlers;
    for (LogHandlerSettings& handler : settings.handlers)
      settings.root_handlers.push_back(handler.name.insert(0, "default "));
  }
  for (const descriptors::LogCategory& logger : domain.logging->loggers) {
    settings.categories.push_back({logger.category,
                                   logger.level ? std::optional{level_of(*logger.level)} : std::nullopt,
                                   values_of(logger.handlers), logger.use_parent_handlers});
  }
  for (const descriptors::LogHandler& handler : domain.logging->handlers) {
    if (handler.kind == descriptors::LogHandlerKind::async) {
      settings.async_handlers.push_back({handler.name, level_of(handler.level), size_of(handler.queue_length),
                                         handler.discard_on_overflow ? LogOverflow::discard : LogOverflow::block,
                                         values_of(handler.subhandlers)});
    } else {
      settings.handlers.push_back({handler.name, level_of(handler.level),
                                   handler.pattern ? handler.pattern->value : default_log_pattern,
                                   destination_of(handler, folder), json_settings_of(handler)});
    }
  }
  return settings;
}

resources::DataSourceSettings settings_of(const descriptors::DataSource& source, const DomainFolder& folder) {
  resources::DataSourceSettings settings{
      .name = source.name,
      .jndi_names = source.jndi_names,
      .connection = {source.url, source.properties, source.password, source.password_file.value_or(""), folder.root(),
                     source.init_sql},
      .initial_capacity = size_of(source.initial_capacity),
      .max_capacity = size_of(source.max_capacity),
      .reserve_timeout = or_for_ever(source.reserve_timeout),
      .test_on_reserve = source.test_on_reserve,
      .trust_idle_for = source.trust_idle_for,
      .test_idle_after = or_for_ever(source.test_idle_after),
      .test_query = source.test_query,
      .statement_timeout = or_for_ever(source.statement_timeout),
      .statement_cache_size = size_of(source.statement_cache_size)};
  if (source.max_waiters) settings.max_waiters = size_of(*source.max_waiters);
  if (source.max_result_size) settings.max_result_size = static_cast<std::size_t>(*source.max_result_size);
  if (!source.user.empty()) settings.connection.properties["user"] = source.user;
  return settings;
}

std::vector<resources::DataSourceSettings> data_source_settings(const descriptors::Domain& domain,
                                                                const DomainFolder& folder) {
  std::vector<resources::DataSourceSettings> all;
  all.reserve(domain.data_sources.size());
  for (const descriptors::DataSource& source : domain.data_sources) all.push_back(settings_of(source, folder));
  return all;
}

std::vector<resources::DestinationSettings> destination_settings(const descriptors::Domain& domain) {
  std::vector<resources::DestinationSettings> all;
  for (const descriptors::Destination& destination : domain.destinations) {
    resources::DestinationSettings& settings = all.emplace_back();
    settings.name = destination.name;
    settings.jndi_names = destination.jndi_names;
    if (destination.kind == descriptors::DestinationKind::topic) settings.kind = resources::DestinationKind::topic;
    settings.max_messages = destination.messages_maximum;
    settings.max_bytes = destination.bytes_maximum;
    if (destination.maximum_message_size) settings.max_message_size = *destination.maximum_message_size;
    settings.redelivery_delay = destination.redelivery_delay;
    settings.max_redelivery_delay = destination.max_redelivery_delay;
    settings.time_to_deliver = destination.time_to_deliver;
    settings.time_to_live = destination.time_to_live;
    if (destination.expiration_policy == descriptors::ExpirationPolicy::log)
      settings.expiration_policy = resources::ExpirationPolicy::log;
    if (destination.expiration_policy == descriptors::ExpirationPolicy::redirect)
      settings.expiration_policy = resources::ExpirationPolicy::redirect;
    settings.redelivery_limit = destination.redelivery_limit;
    if (destination.error_destination) settings.error_destination = destination.error_destination->value;
    settings.distributed = destination.distributed;
    settings.delivery_paused_at_startup = destination.consumption_paused_at_startup;
    settings.sends_paused_at_startup =
        destination.production_paused_at_startup || destination.insertion_paused_at_startup;
  }
  return all;
}

resources::ClusterSettings settings_of(const descriptors::Cluster& cluster, const descriptors::Server& server) {
  return {.name = cluster.name,
          .server = server.name,
          .nats = {.urls = cluster.urls,
                   .user = cluster.user,
                   .password = cluster.password,
                   .password_file = cluster.password_file,
                   .credentials_file = cluster.credentials_file,
                   .tls = cluster.tls,
                   .ca_file = cluster.ca_file,
                   .certificate_file = cluster.certificate_file,
                   .key_file = cluster.key_file},
          .replicas = cluster.replicas,
          .acknowledgement_wait = cluster.acknowledgement_wait,
          .member_timeout = cluster.member_timeout};
}

scheduler::PoolSettings pool_settings(const descriptors::Server& server) {
  return {.min_threads = size_of(server.pool_size_min),
          .max_threads = size_of(server.pool_size_max),
          .shared_capacity = size_of(server.overload.shared_capacity),
          .idle_timeout = server.idle_thread_timeout};
}

ThreadFactorySettings settings_of(const descriptors::ThreadFactory& factory) {
  ThreadFactorySettings settings{.group = factory.group_name,
                                 .name_pattern = factory.thread_name_pattern,
                                 .cpus = factory.cpu_affinity,
                                 .stack_size = factory.stack_size.value_or(0)};
  if (factory.priority) settings.priority = *factory.priority;
  return settings;
}

ThreadFactorySettings worker_factory_settings(const descriptors::Server& server) {
  if (server.self_tuning_thread_factory) return settings_of(*server.self_tuning_thread_factory);
  return {.group = "self-tuning", .name_pattern = "worker-%t"};
}

io::EventPoolSettings event_pool_settings(const descriptors::Server& server, double cpus) {
  // Reading and parsing a request is about a quarter of what an empty one costs.
  const int by_default = std::max(1, static_cast<int>(cpus / 4));
  io::EventPoolSettings settings{.size = size_of(server.event_pool.size.value_or(by_default)),
                                 .overstay = server.event_pool.overstay};
  if (server.event_pool.thread_factory) settings.factory = settings_of(*server.event_pool.thread_factory);
  // A worker that leases a loop would handle its events on other CPUs, or at another priority, than the operator has
  // chosen.
  settings.allows_leases = !server.event_pool.thread_factory && !server.self_tuning_thread_factory;
  return settings;
}

threads::StuckSettings stuck_settings(const descriptors::Server& server) {
  return {.max_time = or_for_ever(server.stuck_thread_max_time), .interval = server.stuck_thread_timer_interval};
}

threads::NamedPoolSettings settings_of(const descriptors::ThreadPool& pool) {
  return {.kind = kind_of(pool.kind),
          .max_threads = size_of(pool.max_threads),
          .core_threads = size_of(pool.core_threads),
          .queue_length = size_of(pool.queue_length.value_or(1)),
          .blocking = pool.blocking,
          .keep_alive = pool.keepalive,
          .allow_core_timeout = pool.allow_core_timeout};
}

http::Limits settings_of(const descriptors::WebServer& web) {
  // A request may need a second file descriptor, as a download does, and the rest of the server needs some too.
  rlimit files{};
  ::getrlimit(RLIMIT_NOFILE, &files);
  // An operator who raises the limit, as for many idle streams, may give connections a larger part.
  const bool is_raised = web.max_connections > descriptors::WebServer{}.max_connections;
  const std::size_t files_for_connections = is_raised ? files.rlim_cur / 4 * 3 : files.rlim_cur / 2;
  return {.idle_timeout = web.keep_alive,
          .header_timeout = web.post_timeout,
          .body_timeout = web.post_timeout,
          .write_timeout = web.write_timeout,
          .max_header_size = web.max_header_size,
          .max_body_size = web.max_post_size,
          .max_connections = std::min<std::size_t>(size_of(web.max_connections), files_for_connections),
          .allows_http2 = web.http2_enabled,
          .max_streams = size_of(web.max_concurrent_streams)};
}

threads::TriggerRule rule_of(const descriptors::StuckTrigger& trigger, threads::TriggerRule scope) {
  scope.max_time = trigger.max_stuck_thread_time;
  scope.count = size_of(trigger.stuck_thread_count);
  return scope;
}

}  // namespace reeve::deployment
