#include "server/admin/control_socket.hpp"

#include <unistd.h>

#include <algorithm>

#include <boost/json/serialize.hpp>

#include "server/admin/routes.hpp"
#include "server/threads/submit_function.hpp"

namespace reeve::admin {
namespace {

constexpr std::array json_headers{http::Header{"Content-Type", "application/json"}};

/// A batch of messages may be large, and JSON may spell a byte with six.
constexpr http::Limits control_limits{.shutdown_grace = {}, .max_body_size = std::size_t{128} << 20U};

void refuse_call(http::Exchange& exchange, int status, std::string_view reason) {
  exchange.reply(status, json_headers, json::serialize(json::object{{"error", reason}}) + "\n");
}

/// Once progress has been reported the status has gone, so the last line alone tells a failure.
void serve_call(deployment::RunningDomain& domain, const Route& route, http::Exchange& exchange) {
  bool streaming = false;
  const auto report_progress = [&](const json::object& progress) {
    if (!std::exchange(streaming, true)) exchange.begin(200, json_headers);
    exchange.write(json::serialize(json::object{{"progress", progress}}) + "\n");
  };
  const json::object reply = attempt([&](descriptors::Diagnostics& diagnostics) {
    const std::string_view body = exchange.request().body;
    return route.serve({domain, parse_object(body.empty() ? "{}" : body), diagnostics, report_progress});
  });
  const std::string text = json::serialize(reply) + "\n";
  if (streaming) {
    exchange.end(text);
  } else {
    exchange.reply(reply.contains("error") ? 422 : 200, json_headers, text);
  }
}

}  // namespace

ControlSocket::Pool::Pool(threads::Workers& workers, const std::string& name, std::size_t size)
    : pool(workers, name,
           {.kind = threads::PoolKind::queueless,
            .max_threads = size,
            .blocking = true,
            .keep_alive = std::chrono::seconds{1}},
           std::make_shared<threads::ThreadFactory>(
               threads::ThreadFactorySettings{.group = name, .name_pattern = "%G-%t"})) {}

ControlSocket::ControlSocket(deployment::RunningDomain& domain, UniqueFd listener)
    : domain_(domain),
      log_(domain.runtime().logging.logger("reeve.admin")),
      pools_{Pool{domain.runtime().workers, "status", 4}, Pool{domain.runtime().workers, "config", 8},
             Pool{domain.runtime().workers, "deploy", 32}},
      server_(domain.runtime().events, std::move(listener), control_limits, log_,
              [this](http::Exchange& exchange) { receive(exchange); }) {}

void ControlSocket::receive(http::Exchange& exchange) {
  const std::optional<uid_t> user = exchange.peer().uid;
  if (user != ::geteuid() && user != uid_t{0}) {
    refuse_call(exchange, 403, "only the server's own user and root may control it");
    return;
  }
  const http::Request& request = exchange.request();
  const std::span<const Route> known = routes();
  const auto route = std::ranges::find(known, request.path, &Route::path);
  if (route == known.end()) {
    refuse_call(exchange, 404, "this server does not know that route");
  } else if (request.method != "POST" && (request.method != "GET" || route->lane != Lane::reading)) {
    refuse_call(exchange, 405, "this route takes POST");
  } else if (route->lane != Lane::reading && domain_.state() == "starting" && route->path != "/shutdown") {
    refuse_call(exchange, 503, "the server is still starting its applications");
  } else {
    threads::submit_function(
        pools_.at(static_cast<std::size_t>(route->lane)).lane, log_, std::string{route->path},
        [this, route = *route, &exchange] { serve_call(domain_, route, exchange); },
        [&exchange](threads::Refusal refusal) { refuse_call(exchange, 503, scheduler::describe(refusal)); });
  }
}

void ControlSocket::close(TimePoint deadline) {
  server_.begin_shutdown();
  server_.wait_until_closed(deadline);
}

}  // namespace reeve::admin
