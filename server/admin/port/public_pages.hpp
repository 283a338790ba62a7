// What the admin port answers without credentials: the console's own files, which hold nothing of the domain, and the
// two health checks. For event threads.
#pragma once

#include "server/domain/running_domain.hpp"

namespace reeve::admin {

/// Finishes the exchange and returns true, if its request is for one of them.
bool answer_public_page(http::Exchange& exchange, const domain::RunningDomain& domain);

}  // namespace reeve::admin
