// The table of the control API's routes. It gives each handler the parts of the server that it needs.
#pragma once

#include <vector>

#include "server/admin/api/api_route.hpp"
#include "server/domain/running_domain.hpp"

namespace reeve::admin {

/// The routes refer to parts of `domain`, which must outlive them.
std::vector<ApiRoute> make_routes(domain::RunningDomain& domain);

}  // namespace reeve::admin
