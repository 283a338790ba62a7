#include "server/admin/port/admin_port.hpp"

#include <array>
#include <stdexcept>

#include "descriptors/text.hpp"
#include "server/admin/port/browser_guard.hpp"
#include "server/admin/port/public_pages.hpp"
#include "server/http/listener.hpp"

namespace reeve::admin {
namespace {

/// A body is read before its sender is authenticated. These limits bound the memory that strangers can take.
constexpr http::Limits port_limits{
    .shutdown_grace = {}, .max_body_size = std::size_t{1} << 20U, .max_connections = 256};

constexpr std::string_view api_prefix = "/api";

std::optional<std::string_view> secret_in(std::string_view authorization, std::string_view scheme) {
  if (!http::same_name(authorization.substr(0, scheme.size()), scheme)) return std::nullopt;
  return authorization.substr(scheme.size());
}

/// The console gets a Bearer challenge. With a Basic one, the browser would show its own password dialog over the
/// console's, and then remember the password.
void ask_for_credentials(http::Exchange& exchange, std::string_view reason) {
  const bool from_page = exchange.request().header("Sec-Fetch-Site") == "same-origin";
  refuse_call(exchange, 401, reason,
              http::Header{"WWW-Authenticate",
                           from_page ? R"(Bearer realm="Reeve")" : R"(Basic realm="Reeve", charset="UTF-8")"});
}

}  // namespace

AdminPort::AdminPort(AdminPortParts parts, CallRunner& runner, UniqueFd listener)
    : parts_(std::move(parts)),
      runner_(runner),
      settings_at_start_(parts_.life_cycle.configuration()->domain.server.administration),
      configured_port_(listener ? std::optional{http::bound_port(listener)} : std::nullopt),
      hashing_(parts_.workers, "password", 1),
      authenticator_(parts_.life_cycle.configuration()->users, hashing_.executor),
      configured_server_(listen(std::move(listener), settings_at_start_.ssl_enabled
                                                         ? parts_.life_cycle.configuration()->certificate
                                                         : nullptr)) {
  parts_.reloader.attach([this](const deployment::Configuration& configuration) {
    authenticator_.replace_users(configuration.users);
    if (configured_server_) configured_server_->renew(configuration.certificate);
  });
  if (configured_port_)
    runner_.log().info("the admin port is {} port {}", settings_at_start_.listen_address, *configured_port_);
}

std::unique_ptr<http::Server> AdminPort::listen(UniqueFd listener, const http::CertificateRef& certificate) {
  if (!listener) return nullptr;
  return std::make_unique<http::Server>(parts_.events, std::move(listener), port_limits, runner_.log(),
                                        http::after_whole_body([this](http::Exchange& exchange) { receive(exchange); }),
                                        certificate);
}

std::string AdminPort::open_console(std::uint16_t port) {
  const Lock lock{mutex_};
  const auto link_to = [this](std::uint16_t open) {
    return fmt::format("http://127.0.0.1:{}/#ticket={}", open, sessions_.issue_ticket(Clock::now()));
  };
  const bool configured_is_usable = !settings_at_start_.ssl_enabled && settings_at_start_.listen_address == "127.0.0.1";
  if (configured_port_ && configured_is_usable && (port == 0 || port == *configured_port_))
    return link_to(*configured_port_);
  if (!on_demand_server_) {
    UniqueFd listener = http::listen_tcp("127.0.0.1", port);
    on_demand_port_ = http::bound_port(listener);
    on_demand_server_ = listen(std::move(listener), nullptr);
  } else if (port != 0 && port != on_demand_port_) {
    throw std::runtime_error{
        fmt::format("the console is already open on port {}: 'reeve console --close' closes it", on_demand_port_)};
  }
  return link_to(on_demand_port_);
}

void AdminPort::close_console() {
  const Lock lock{mutex_};
  on_demand_server_.reset();
  sessions_.revoke_tickets();
}

void AdminPort::close(TimePoint deadline) {
  const Lock lock{mutex_};
  const std::array servers{configured_server_.get(), on_demand_server_.get()};
  for (http::Server* server : servers) {
    if (server != nullptr) server->begin_shutdown();
  }
  for (http::Server* server : servers) {
    if (server != nullptr) server->wait_until_closed(deadline);
  }
}

void AdminPort::receive(http::Exchange& exchange) {
  const http::Request& request = exchange.request();
  const deployment::ConfigurationRef configuration = parts_.life_cycle.configuration();
  // The configuration allows a listener without TLS only on loopback.
  if (!has_own_host(request, configuration->domain.server.administration, !exchange.peer().is_secure)) {
    refuse_call(exchange, 403, "that is not a name of this server: add it to <administration> as a <host-name>");
  } else if (answer_public_page(exchange, parts_.health)) {
    return;
  } else if (is_cross_site(request)) {
    refuse_call(exchange, 403, "another site's page may not call the admin port");
  } else {
    identify(exchange, request.header("Authorization").value_or(""));
  }
}

void AdminPort::identify(http::Exchange& exchange, std::string_view authorization) {
  if (const auto token = secret_in(authorization, "Bearer ")) {
    const std::optional<SignedIn> session = sessions_.resume(*token, Clock::now());
    if (!session) {
      ask_for_credentials(
          exchange,
          fmt::format("the session has ended: the server has restarted, or it was signed out or unused for {} hours",
                      ConsoleSessions::idle_timeout.count()));
    } else if (session->user.empty()) {
      admit(exchange, {.role = Role::administrator});
    } else {
      admit_user(exchange, session->user, &session->password_hash);
    }
  } else if (const auto ticket = secret_in(authorization, "Ticket ")) {
    if (exchange.request().path == "/api/sign-in" && sessions_.redeem(*ticket, Clock::now())) {
      admit(exchange, {.role = Role::administrator});
    } else {
      ask_for_credentials(exchange, "the link has been used or has run out: 'reeve console' prints another");
    }
  } else if (auto credentials = resources::parse_basic_credentials(authorization)) {
    const auto on_verdict = [this, &exchange](const resources::Verdict& verdict) {
      if (verdict.caller) {
        admit_user(exchange, verdict.caller->user, nullptr);
      } else if (verdict.outcome == resources::Verdict::Outcome::too_busy) {
        refuse_call(exchange, 503, "too many sign-ins are waiting", http::Header{"Retry-After", "1"});
      } else {
        ask_for_credentials(exchange, "the name or the password is wrong");
      }
    };
    authenticator_.verify(std::move(*credentials), exchange.peer().address, on_verdict);
  } else {
    ask_for_credentials(exchange, "this needs credentials");
  }
}

/// The user is looked up for every call, so a change of groups or password applies at once, also to open sessions.
void AdminPort::admit_user(http::Exchange& exchange, const std::string& user, const std::string* password_hash) {
  const deployment::ConfigurationRef configuration = parts_.life_cycle.configuration();
  const descriptors::Administration& settings = configuration->domain.server.administration;
  const auto found = configuration->users.find(user);
  if (found == configuration->users.end() ||
      (password_hash != nullptr && *password_hash != found->second.password_hash)) {
    ask_for_credentials(exchange, "the session has ended: its user has been removed or has a new password");
    return;
  }
  Operator caller{{user, found->second.password_hash}};
  if (descriptors::contains(found->second.groups, settings.monitors_group)) caller.role = Role::monitor;
  if (descriptors::contains(found->second.groups, settings.administrators_group)) caller.role = Role::administrator;
  if (caller.role == Role::none) {
    refuse_call(
        exchange, 403,
        fmt::format("{} is in neither {} nor {}", user, settings.administrators_group, settings.monitors_group));
  } else {
    admit(exchange, caller);
  }
}

void AdminPort::admit(http::Exchange& exchange, const Operator& caller) {
  const http::Request& request = exchange.request();
  const bool is_post = request.method == "POST";
  const std::string& user = caller.identity.user;
  std::string who =
      fmt::format("{} at {}", user.empty() ? "the holder of a console link" : "user " + user, exchange.peer().address);
  const ApiRoute* route =
      request.path.starts_with(api_prefix) ? runner_.find_route(request.path.substr(api_prefix.size())) : nullptr;

  if (is_post && !declares_json(request)) {
    refuse_call(exchange, 415, "a call needs 'Content-Type: application/json'");
  } else if (request.path == "/metrics" && (request.method == "GET" || request.method == "HEAD")) {
    runner_.read(exchange, [this, &exchange] {
      static constexpr std::array headers{http::Header{"Content-Type", "text/plain; version=0.0.4; charset=utf-8"},
                                          http::Header{"Cache-Control", "no-store"}};
      exchange.reply(200, headers, parts_.metrics());
    });
  } else if (request.path == "/api/sign-in" && is_post) {
    sign_in(exchange, caller, who);
  } else if (request.path == "/api/session") {
    reply_with(exchange, {{"user", user}, {"may_change", caller.role == Role::administrator}});
  } else if (request.path == "/api/sign-out" && is_post) {
    sessions_.end(secret_in(request.header("Authorization").value_or(""), "Bearer ").value_or(""));
    reply_with(exchange, {});
  } else if (route != nullptr && route->flag == RouteFlag::control_socket_only) {
    refuse_call(exchange, 403, "this route is only for the control socket");
  } else if (route != nullptr && route->kind != CallKind::reading && caller.role != Role::administrator) {
    refuse_call(exchange, 403, user + " may look, but not change anything");
  } else {
    runner_.run(exchange, route, std::move(who), *this);
  }
}

void AdminPort::sign_in(http::Exchange& exchange, const Operator& caller, const std::string& who) {
  runner_.read(exchange, [this, &exchange, caller, who] {
    runner_.log().info("{} has signed in", who);
    reply_with(exchange, {{"token", sessions_.begin(caller.identity, Clock::now())},
                          {"user", caller.identity.user},
                          {"may_change", caller.role == Role::administrator}});
  });
}

}  // namespace reeve::admin
