#include "server/admin/port/health_port.hpp"

#include <array>
#include <utility>

namespace reeve::admin {
namespace {

/// Anyone can reach this port, and a check is one short request.
constexpr http::Limits health_port_limits{.header_timeout = std::chrono::seconds{5},
                                          .max_header_size = std::size_t{8} << 10U,
                                          .max_body_size = 0,
                                          .max_connections = 256};

}  // namespace

HealthPort::HealthPort(domain::RunningDomain& domain, UniqueFd listener)
    : checks_(domain, HealthChecks::Ready::every_application),
      server_(domain.runtime().events, std::move(listener), health_port_limits,
              domain.runtime().logging.logger("reeve.admin"), [this](http::Exchange& exchange) { receive(exchange); }) {
}

void HealthPort::receive(http::Exchange& exchange) const {
  static constexpr std::array headers{http::Header{"Content-Type", "text/plain; charset=utf-8"},
                                      http::Header{"Cache-Control", "no-store"}, http::Header{"Allow", "GET, HEAD"}};
  const http::Request& request = exchange.request();
  const std::optional<HealthVerdict> verdict = checks_.check(request.path);
  if (!verdict) {
    exchange.reply(404, headers, "This port answers /health/live, /health/ready and /health/ready/APP.\n");
  } else if (request.method != "GET" && request.method != "HEAD") {
    exchange.reply(405, headers, "");
  } else {
    exchange.reply(verdict->status, headers, verdict->text);
  }
}

}  // namespace reeve::admin
