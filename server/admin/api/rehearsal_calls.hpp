// The routes behind `reeve record`, `reeve rehearse` and the console's preview of an edit.
#pragma once

#include "server/admin/api/api_route.hpp"
#include "server/domain/running_domain.hpp"

namespace reeve::admin {

/// Gives the text of a recording of the tasks from the position `from` on, and the position that comes `next`.
json::object record_tasks(domain::RunningDomain& domain, const ApiCall& call);

/// Rehearses an edit against the recent tasks. It refuses while another such call is under way.
json::object rehearse_edit(domain::RunningDomain& domain, const ApiCall& call);

}  // namespace reeve::admin
