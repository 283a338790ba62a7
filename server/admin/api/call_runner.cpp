#include "server/admin/api/call_runner.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include <boost/json/serialize.hpp>
#include <fmt/format.h>

#include "descriptors/text.hpp"
#include "server/threads/submit_function.hpp"

namespace reeve::admin {
namespace {

constexpr std::array json_headers{http::Header{"Content-Type", "application/json"},
                                  http::Header{"Cache-Control", "no-store"},
                                  http::Header{"X-Content-Type-Options", "nosniff"}};

/// What a call asked for, for the log. Messages and bean arguments are left out: they are the applications' data.
std::string change_summary(const json::object& request) {
  json::object shown;
  for (const char* key : {"action", "kind", "name", "settings", "application", "path", "plan", "upload", "subscription",
                          "bean", "method", "force", "close", "expect_version", "to", "ids", "all"}) {
    const json::value* value = request.if_contains(key);
    if (value != nullptr && *value != false) shown[key] = *value;
  }
  return shown.empty() ? "" : " " + json::serialize(shown);
}

/// Throws for a field that the route does not take. Otherwise a misspelt `dry_run` would make the change.
void check_fields(const ApiRoute& route, const json::object& request) {
  const std::vector<std::string> known = descriptors::split(route.fields, ' ');
  for (const auto& [key, value] : request) {
    if (descriptors::contains(known, std::string_view{key})) continue;
    throw std::runtime_error{fmt::format("{} has no field {}; it takes {}", route.path, descriptors::quote(key),
                                         route.fields.empty() ? "none" : descriptors::join(known))};
  }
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

CallRunner::CallRunner(threads::Workers& workers, Logger log, std::vector<ApiRoute> routes,
                       std::function<bool()> is_starting)
    : log_(std::move(log)),
      routes_(std::move(routes)),
      is_starting_(std::move(is_starting)),
      pools_{ReservedPool{workers, "status", 4, 1}, ReservedPool{workers, "config", 8},
             ReservedPool{workers, "deploy", 32}} {
  // One thread is started now and kept, so that `status` and `why` work even when the system refuses new threads.
  threads::submit_function(pools_.at(static_cast<std::size_t>(CallKind::reading)).executor, log_, "starting", [] {});
}

const ApiRoute* CallRunner::find_route(std::string_view path) const {
  const auto found = std::ranges::find(routes_, path, &ApiRoute::path);
  return found != routes_.end() ? &*found : nullptr;
}

void CallRunner::run(http::Exchange& exchange, const ApiRoute* route, std::string who, AdminPort& port) {
  const std::string_view method = exchange.request().method;
  if (route == nullptr) {
    refuse_call(exchange, 404, "this server does not know that route");
  } else if (method != "POST" && (method != "GET" || route->kind != CallKind::reading)) {
    refuse_call(exchange, 405, "this route takes POST");
  } else if (route->kind != CallKind::reading && is_starting_() && route->path != "/shutdown") {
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

/// The first line of progress is sent with status 200. After that, only the `error` of the last line shows a failure.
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
    // Logged before it is made, because the change may shut the server down or redirect the log.
    if (is_change) log_.info("{} calls {}{}", who, route.path, change_summary(request));
    return route.handler({request, diagnostics, report_progress, port});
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
