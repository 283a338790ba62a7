#include "server/admin/api/call_runner.hpp"

#include <boost/json/serialize.hpp>

#include "server/threads/submit_function.hpp"

namespace reeve::admin {
namespace {

constexpr std::array json_headers{http::Header{"Content-Type", "application/json"},
                                  http::Header{"Cache-Control", "no-store"},
                                  http::Header{"X-Content-Type-Options", "nosniff"}};

/// Says what a call asked for, without the messages and arguments that are the applications' data.
std::string change_summary(const json::object& request) {
  json::object shown;
  for (const char* key : {"action", "kind", "name", "settings", "path", "plan", "upload", "subscription", "bean",
                          "method", "force", "close"}) {
    const json::value* value = request.if_contains(key);
    if (value != nullptr && *value != false) shown[key] = *value;
  }
  return shown.empty() ? "" : " " + json::serialize(shown);
}

}  // namespace

void refuse_call(http::Exchange& exchange, int status, std::string_view reason, std::optional<http::Header> header) {
  std::vector<http::Header> headers{json_headers.begin(), json_headers.end()};
  if (header) headers.push_back(*header);
  exchange.reply(status, headers, json::serialize(json::object{{"error", reason}}) + "\n");
}

void reply_with(http::Exchange& exchange, const json::object& reply) {
  exchange.reply(reply.contains("error") ? 422 : 200, json_headers, json::serialize(reply) + "\n");
}

ReservedPool::ReservedPool(threads::Workers& workers, const std::string& name, std::size_t size, std::size_t kept)
    : pool(workers, name,
           {.kind = threads::PoolKind::bounded,
            .max_threads = size,
            .core_threads = kept,
            .queue_length = 0,
            .blocking = true,
            .keep_alive = std::chrono::seconds{1}},
           std::make_shared<ThreadFactory>(ThreadFactorySettings{.group = name, .name_pattern = "%G-%t"})) {}

CallRunner::CallRunner(domain::RunningDomain& domain)
    : domain_(domain),
      log_(domain.runtime().logging.logger("reeve.admin")),
      pools_{ReservedPool{domain.runtime().workers, "status", 4, 1},
             ReservedPool{domain.runtime().workers, "config", 8},
             ReservedPool{domain.runtime().workers, "deploy", 32}} {
  // Started now and kept, so that the operator can still ask once the system gives no more threads.
  threads::submit_function(pools_.at(static_cast<std::size_t>(CallKind::reading)).executor, log_, "starting", [] {});
}

void CallRunner::run(http::Exchange& exchange, const ApiRoute* route, std::string who, AdminPort& port) {
  const std::string_view method = exchange.request().method;
  if (route == nullptr) {
    refuse_call(exchange, 404, "this server does not know that route");
  } else if (method != "POST" && (method != "GET" || route->kind != CallKind::reading)) {
    refuse_call(exchange, 405, "this route takes POST");
  } else if (route->kind != CallKind::reading && domain_.state() == domain::DomainState::starting &&
             route->path != "/shutdown") {
    refuse_call(exchange, 503, "the server is still starting its applications");
  } else {
    submit(route->kind, exchange,
           [this, &exchange, route, who = std::move(who), &port] { serve(exchange, *route, who, port); });
  }
}

void CallRunner::submit(CallKind kind, http::Exchange& exchange, std::function<void()> answer) {
  const auto answer_or_fail = [&exchange, answer = std::move(answer)] {
    try {
      answer();
    } catch (const std::exception&) {
      exchange.abort();
      throw;
    }
  };
  threads::submit_function(
      pools_.at(static_cast<std::size_t>(kind)).executor, log_, std::string{exchange.request().path}, answer_or_fail,
      [&exchange](threads::Refusal refusal) { refuse_call(exchange, 503, scheduler::describe(refusal)); });
}

/// Once progress has been reported the status has gone, so the last line alone tells a failure.
void CallRunner::serve(http::Exchange& exchange, const ApiRoute& route, const std::string& who, AdminPort& port) {
  bool streaming = false;
  const auto report_progress = [&](const json::object& progress) {
    if (!std::exchange(streaming, true)) exchange.begin(200, json_headers);
    exchange.write(json::serialize(json::object{{"progress", progress}}) + "\n");
  };
  bool is_change = false;
  const json::object reply = attempt([&](descriptors::Diagnostics& diagnostics) {
    const std::string_view body = exchange.request().body;
    const json::object request = parse_object(body.empty() ? "{}" : body);
    if (!exchange.request().query.empty()) throw std::runtime_error{"fields go in a JSON body, not in the query"};
    check_fields(route, request);
    is_change = route.kind != CallKind::reading && route.flag != RouteFlag::not_logged &&
                !RequestFields{request}.flag("dry_run");
    // Beforehand, since the change may be the server's end, or the log's.
    if (is_change) log_.info("{} calls {}{}", who, route.path, change_summary(request));
    return route.serve({domain_, request, diagnostics, report_progress, port});
  });
  if (is_change && reply.contains("error")) {
    log_.info("the call of {} by {} has failed: {}", route.path, who, RequestFields{reply}.text("error"));
  }
  if (streaming) {
    exchange.end(json::serialize(reply) + "\n");
  } else {
    reply_with(exchange, reply);
  }
}

}  // namespace reeve::admin
