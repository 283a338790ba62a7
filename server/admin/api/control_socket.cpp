#include "server/admin/api/control_socket.hpp"

#include <unistd.h>

namespace reeve::admin {
namespace {

/// A batch of messages may be large, and JSON may spell a byte with six.
constexpr http::Limits control_limits{.shutdown_grace = {}, .max_body_size = std::size_t{128} << 20U};

}  // namespace

ControlSocket::ControlSocket(domain::RunningDomain& domain, UniqueFd listener, UniqueFd admin_listener)
    : runner_(domain),
      port_(domain, runner_, std::move(admin_listener)),
      server_(domain.runtime().events, std::move(listener), control_limits, runner_.log(),
              http::after_whole_body([this](http::Exchange& exchange) { receive(exchange); })) {}

void ControlSocket::receive(http::Exchange& exchange) {
  const std::optional<uid_t> user = exchange.peer().uid;
  if (user != ::geteuid() && user != uid_t{0}) {
    refuse_call(exchange, 403, "only the server's own user and root may control it");
    return;
  }
  runner_.run(exchange, find_route(exchange.request().path), fmt::format("uid {} at the control socket", *user), port_);
}

void ControlSocket::close(TimePoint deadline) {
  server_.begin_shutdown();
  port_.close(deadline);
  server_.wait_until_closed(deadline);
}

}  // namespace reeve::admin
