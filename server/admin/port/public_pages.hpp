// What the admin port answers without credentials: the console's own files, which say nothing about the domain, and the
// health checks. For event threads.
#pragma once

#include "server/admin/port/health_checks.hpp"
#include "server/http/exchange.hpp"

namespace reeve::admin {

/// If the request is for one of them, finishes the exchange and returns true.
bool answer_public_page(http::Exchange& exchange, const HealthChecks& health);

}  // namespace reeve::admin
