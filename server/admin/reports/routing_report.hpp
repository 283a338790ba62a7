// Where each application's work runs and where its servlets answer. The console draws its diagram from this.
#pragma once

#include <boost/json/object.hpp>

#include "server/containers/web/web_router.hpp"
#include "server/deployment/lifecycle/application_table.hpp"

namespace reeve::admin {

/// Has three lists:
/// - `components`: each servlet and bean, with the work manager or pool that it runs under;
/// - `work_managers`: those that an application declares or has looked up, whether or not a component runs under them;
/// - `urls`: the URL patterns of the running servlets, and the context roots that have a welcome file.
///
/// A request class or constraint that is shared has the same `id` wherever it appears.
boost::json::object routing_report(const deployment::ApplicationTable& table, const descriptors::Domain& domain,
                                   const containers::WebRouter& router);

}  // namespace reeve::admin
