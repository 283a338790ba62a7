// The checks with which a load balancer or a container platform asks whether the server is alive and ready.
// Thread-safe, and no call blocks.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "server/domain/running_domain.hpp"

namespace reeve::admin {

struct HealthVerdict {
  int status = 200;
  std::string text;  ///< a state in one word, and a line break
};

class HealthChecks {
 public:
  /// What must run for /health/ready to pass.
  enum class Ready : std::uint8_t { server, every_application };

  HealthChecks(domain::RunningDomain& domain, Ready ready) : domain_(domain), ready_(ready) {}

  /// Answers /health/live, /health/ready and /health/ready/APP. Empty for any other path.
  std::optional<HealthVerdict> check(std::string_view path) const;

 private:
  HealthVerdict check_readiness() const;
  HealthVerdict check_readiness_of(const std::string& application) const;

  domain::RunningDomain& domain_;
  const Ready ready_;
};

}  // namespace reeve::admin
