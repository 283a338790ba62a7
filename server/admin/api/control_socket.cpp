#include "server/admin/api/control_socket.hpp"

#include <unistd.h>

#include "server/admin/api/routes.hpp"
#include "server/admin/reports/status_fields.hpp"

namespace reeve::admin {
namespace {

/// A batch of messages may be large, and JSON may need six bytes to escape one.
constexpr http::Limits control_limits{.shutdown_grace = {}, .max_body_size = std::size_t{128} << 20U};

}  // namespace

ControlSocket::ControlSocket(domain::RunningDomain& domain, UniqueFd listener, UniqueFd admin_listener)
    : runner_(domain.runtime().workers, domain.runtime().logging.logger("reeve.admin"), make_routes(domain),
              [&domain] { return domain.state() == domain::DomainState::starting; }),
      port_({.events = domain.runtime().events,
             .workers = domain.runtime().workers,
             .life_cycle = domain.life_cycle(),
             .reloader = domain.reloader(),
             .health = {domain, HealthChecks::Ready::server},
             .metrics = [&domain] { return metrics_text(collect_status(domain)); }},
            runner_, std::move(admin_listener)),
      server_(domain.runtime().events, std::move(listener), control_limits, runner_.log(),
              http::after_whole_body([this](http::Exchange& exchange) { receive(exchange); })) {}

void ControlSocket::receive(http::Exchange& exchange) {
  const std::optional<uid_t> user = exchange.peer().uid;
  if (user != ::geteuid() && user != uid_t{0}) {
    refuse_call(exchange, 403, "only the server's own user and root may control it");
    return;
  }
  runner_.run(exchange, runner_.find_route(exchange.request().path), fmt::format("uid {} at the control socket", *user),
              port_);
}

void ControlSocket::close(TimePoint deadline) {
  server_.begin_shutdown();
  port_.close(deadline);
  server_.wait_until_closed(deadline);
}

}  // namespace reeve::admin
