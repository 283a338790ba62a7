#include "server/admin/port/health_checks.hpp"

namespace reeve::admin {
namespace {

using deployment::ApplicationState;
using domain::DomainState;

template <typename State>
HealthVerdict health_verdict(bool passes, State state) {
  return {passes ? 200 : 503, std::string{to_string(state)} + "\n"};
}

}  // namespace

std::optional<HealthVerdict> HealthChecks::check(std::string_view path) const {
  constexpr std::string_view of_application = "/health/ready/";
  if (path.starts_with(of_application)) return check_readiness_of(std::string{path.substr(of_application.size())});
  if (path == "/health/ready") return check_readiness();
  if (path != "/health/live") return std::nullopt;
  const DomainState state = domain_.state();
  return health_verdict(state != DomainState::failed, state);
}

HealthVerdict HealthChecks::check_readiness() const {
  const DomainState server = domain_.state();
  if (server == DomainState::running && ready_ == Ready::every_application) {
    for (const deployment::Deployed& each : domain_.life_cycle().table().all()) {
      if (const auto state = each.state(); state != ApplicationState::running) return health_verdict(false, state);
    }
  }
  return health_verdict(server == DomainState::running, server);
}

HealthVerdict HealthChecks::check_readiness_of(const std::string& application) const {
  if (const DomainState server = domain_.state(); server != DomainState::running) return health_verdict(false, server);
  const std::optional<deployment::Deployed> deployed = domain_.life_cycle().table().find(application);
  const ApplicationState state = deployed ? deployed->state() : ApplicationState::undeployed;
  HealthVerdict verdict = health_verdict(state == ApplicationState::running, state);
  if (!deployed) verdict.status = 404;
  return verdict;
}

}  // namespace reeve::admin
