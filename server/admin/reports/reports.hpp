// What the server says about itself. None of these waits behind work, or for application code.
#pragma once

#include <cstdint>
#include <string>

#include "server/admin/api/replies.hpp"
#include "server/domain/running_domain.hpp"

namespace reeve::admin {

enum class Histograms : std::uint8_t { left_out, included };

json::object status_report(domain::RunningDomain& domain, Histograms histograms = Histograms::left_out);

/// Each component of each deployed application, with the work manager or pool that it gets. What is shared has one
/// `id` wherever it appears.
json::array routing_report(domain::RunningDomain& domain);

/// Those that are deployed, and those of which a version is still draining.
json::array applications_report(domain::RunningDomain& domain);
/// One of those, without the cost of reporting the others.
json::object application_report(domain::RunningDomain& domain, const std::string& name);
json::array queues_report(domain::RunningDomain& domain);
json::array data_sources_report(domain::RunningDomain& domain);

/// Null for a server that is in no cluster.
json::value cluster_report(domain::RunningDomain& domain);

/// Stuck threads come with their stacks; with `stacks`, all busy ones do.
json::array threads_report(domain::RunningDomain& domain, bool only_stuck, bool stacks);

/// What holds back a URL path, or what has this name: a work manager, a pool, a queue, a data source or an application.
/// Throws if there is nothing of the kind.
json::array why_report(domain::RunningDomain& domain, const std::string& target);

}  // namespace reeve::admin
