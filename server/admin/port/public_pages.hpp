// What the admin port answers without credentials: the console's own files, which say nothing about the domain, and the
// two health checks. For event threads.
#pragma once

#include <functional>

#include "server/domain/running_domain.hpp"

namespace reeve::admin {

/// If the request is for one of them, finishes the exchange and returns true.
bool answer_public_page(http::Exchange& exchange, const std::function<domain::DomainState()>& state_now);

}  // namespace reeve::admin
