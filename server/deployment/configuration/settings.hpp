// From the descriptors' values to the plain settings that the server's parts take. Pure functions.
#pragma once

#include <vector>

#include "descriptors/model/domain.hpp"
#include "server/deployment/store/domain_folder.hpp"
#include "server/http/limits.hpp"
#include "server/io/event_pool.hpp"
#include "server/logging/log_settings.hpp"
#include "server/resources/cluster/settings.hpp"
#include "server/resources/data/settings.hpp"
#include "server/resources/messaging/message.hpp"
#include "server/scheduler/settings.hpp"
#include "server/threads/named/pool_policy.hpp"
#include "server/threads/stuck/stuck_watch.hpp"

namespace reeve::deployment {

LogSettings log_settings(const descriptors::Domain& domain, const DomainFolder& folder);
std::vector<resources::DataSourceSettings> data_source_settings(const descriptors::Domain& domain,
                                                                const DomainFolder& folder);
std::vector<resources::DestinationSettings> destination_settings(const descriptors::Domain& domain);

scheduler::PoolSettings pool_settings(const descriptors::Server& server);
ThreadFactorySettings worker_factory_settings(const descriptors::Server& server);
io::EventPoolSettings event_pool_settings(const descriptors::Server& server, double cpus);
threads::StuckSettings stuck_settings(const descriptors::Server& server);

resources::DataSourceSettings settings_of(const descriptors::DataSource& source, const DomainFolder& folder);
resources::ClusterSettings settings_of(const descriptors::Cluster& cluster, const descriptors::Server& server);
ThreadFactorySettings settings_of(const descriptors::ThreadFactory& factory);
threads::NamedPoolSettings settings_of(const descriptors::ThreadPool& pool);
http::Limits settings_of(const descriptors::WebServer& web);

/// Returns `scope`, which says whose threads count, with the trigger's time and count filled in.
threads::TriggerRule rule_of(const descriptors::StuckTrigger& trigger, threads::TriggerRule scope);

}  // namespace reeve::deployment
