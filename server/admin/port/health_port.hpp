// `reeve run --health-port`: a port that answers the health checks and nothing else, without TLS or credentials.
// The event threads answer, so it works while every worker is blocked.
#pragma once

#include "server/admin/port/health_checks.hpp"
#include "server/http/server.hpp"

namespace reeve::admin {

class HealthPort {
 public:
  HealthPort(domain::RunningDomain& domain, UniqueFd listener);

 private:
  void receive(http::Exchange& exchange) const;

  const HealthChecks checks_;
  http::Server server_;
};

}  // namespace reeve::admin
