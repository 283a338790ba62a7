// The one list of all that applications share through accounts (see server/accounts/shared_resource.hpp).
//
// `reeve status`, the metrics, `reeve why` and the console all read this list. A resource that is added to it appears
// in each of them without any further code.
#pragma once

#include <vector>

#include "server/accounts/statement.hpp"

namespace reeve::domain {

class RunningDomain;

/// Thread-safe. It takes each owner's mutex briefly, one after the other.
std::vector<accounts::Statement> shared_resources(RunningDomain& domain);

}  // namespace reeve::domain
