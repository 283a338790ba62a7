#include "server/domain/web_listeners.hpp"

#include <sys/socket.h>

#include <algorithm>
#include <stdexcept>

#include "server/deployment/configuration/settings.hpp"
#include "server/http/listener.hpp"
#include "server/support/errors.hpp"

namespace reeve::domain {

UniqueFd open_web_listener(const descriptors::Server& server, std::uint16_t port) {
  UniqueFd listener = http::listen_tcp(server.listen_address, port);
  if (::listen(listener.get(), server.accept_backlog) != 0) throw_errno("cannot set the accept-backlog");
  return listener;
}

UniqueFd open_tls_listener(const descriptors::Server& server) {
  if (!server.ssl || !server.ssl->listen_port) return {};
  return open_web_listener(server, *server.ssl->listen_port);
}

UniqueFd open_admin_listener(const descriptors::Server& server) {
  const descriptors::Administration& admin = server.administration;
  return admin.listen_port ? http::listen_tcp(admin.listen_address, *admin.listen_port) : UniqueFd{};
}

std::string_view scheme_of(const descriptors::Server& server) {
  return server.ssl && server.ssl->is_only_listener ? "https" : "http";
}

deployment::ConfigurationRef with_listeners_of(const deployment::Configuration& first,
                                               deployment::Configuration applied) {
  const descriptors::Server& opened = first.domain.server;
  descriptors::Server& server = applied.domain.server;
  server.listen_address = opened.listen_address;
  server.listen_port = opened.listen_port;
  server.administration.listen_address = opened.administration.listen_address;
  server.administration.listen_port = opened.administration.listen_port;
  server.administration.ssl_enabled = opened.administration.ssl_enabled;
  if (server.ssl && opened.ssl) {
    server.ssl->listen_port = opened.ssl->listen_port;
    server.ssl->is_only_listener = opened.ssl->is_only_listener;
  } else {
    server.ssl = opened.ssl;
    applied.certificate = first.certificate;
  }
  return std::make_shared<const deployment::Configuration>(std::move(applied));
}

WebListeners::WebListeners(io::EventPool& events, containers::WebRouter& router, const Logger& log,
                           const deployment::Configuration& configuration, UniqueFd listener, UniqueFd tls_listener) {
  const descriptors::Server& server = configuration.domain.server;
  if (tls_listener && !configuration.certificate) throw std::runtime_error{"the TLS port has no certificate"};
  if (tls_listener) router.set_tls_port(http::bound_port(tls_listener));
  const auto serve = [&](UniqueFd socket, const http::CertificateRef& certificate) {
    servers_.emplace_back(
        events, std::move(socket), deployment::settings_of(server.web), log,
        [&router](http::Exchange& exchange) { router.receive(exchange); }, certificate);
  };
  serve(std::move(listener), scheme_of(server) == "https" ? configuration.certificate : nullptr);
  if (tls_listener) serve(std::move(tls_listener), configuration.certificate);
}

void WebListeners::follow(const deployment::Configuration& configuration) {
  for (http::Server& server : servers_) {
    server.set_limits(deployment::settings_of(configuration.domain.server.web));
    server.renew(configuration.certificate);
  }
}

http::Counters WebListeners::counters() const {
  http::Counters sum;
  for (const http::Server& server : servers_) sum += server.counters();
  return sum;
}

void WebListeners::begin_shutdown() { std::ranges::for_each(servers_, &http::Server::begin_shutdown); }

bool WebListeners::wait_until_closed(TimePoint deadline) {
  return std::ranges::all_of(servers_, [deadline](http::Server& server) { return server.wait_until_closed(deadline); });
}

void WebListeners::close() { std::ranges::for_each(servers_, &http::Server::close); }

}  // namespace reeve::domain
