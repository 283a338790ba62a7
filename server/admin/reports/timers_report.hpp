// The reply of `reeve timers`.
#pragma once

#include <boost/json/object.hpp>

#include "server/deployment/lifecycle/application_table.hpp"

namespace reeve::admin {

/// The timers of each running application, and how many were left out because an application has too many.
boost::json::object timers_report(const deployment::ApplicationTable& table);

}  // namespace reeve::admin
