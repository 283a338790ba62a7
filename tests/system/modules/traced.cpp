// What the tests of logs, traces and metrics deploy. Each of its steps writes a line to the log.

#include <chrono>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <string_view>

#include "tests/system/modules/latch.hpp"

namespace {

void say(std::string_view step) { reeve::logger().info("step " + std::string{step}); }

struct Stock {
  std::string reserve(std::string_view item) {
    reeve::log_context("item", item);
    say("bean");
    if (item == "hold") hold_at_latch("bean");
    if (item == "none") throw std::runtime_error{"sold out"};
    return reeve::traceparent();
  }
};

void consume(const reeve::Message& message) {
  say("message with " + std::to_string(message.properties().size()) + " properties");
  if (message.body() == "hold") hold_at_latch("message");
  if (message.body() == "throw") throw std::runtime_error{"told to throw"};
  tell("consumed " + reeve::trace_id());
}

void save_order() {
  say("work");
  const reeve::Lease lease = reeve::lookup<reeve::DataSource>("Store").lease();
  lease.execute("CREATE TABLE IF NOT EXISTS orders (card, note)");
  lease.execute("insert into orders VALUES (?, 'a secret note') -- secret remark", "secret card");
  reeve::lookup<reeve::Queue>("Orders").send("placed", {{"colour", "red"}});
}

void update_metric(const std::string& kind, const std::string& name, double value) {
  if (kind == "counter") reeve::counter(name).add(value);
  if (kind == "set") reeve::gauge(name).set(value);
  if (kind == "add") reeve::gauge(name).add(value);
  if (kind == "histogram") reeve::histogram(name).observe(std::chrono::duration<double>{value});
  if (kind == "sizes") reeve::histogram(name, {10, 1000}).observe(value);
}

std::string act(reeve::Request& request) {
  const auto given = [&request](std::string_view name) { return std::string{request.parameter(name).value_or("")}; };
  const std::string action = given("do");
  if (!given("name").empty()) reeve::log_context(given("name"), given("value"));
  say("request");
  if (action == "order") {
    reeve::log_context("order", 17);
    reeve::lookup<reeve::Bean>("stock/Stock").call("reserve", "pen");
    reeve::lookup<reeve::WorkManager>("jobs").schedule(save_order).get();
    say("done");
  }
  if (action == "bean") reeve::lookup<reeve::Bean>("stock/Stock").call("reserve", given("item"));
  if (action == "send") reeve::lookup<reeve::Queue>("Orders").send(given("body"));
  if (action == "work") reeve::lookup<reeve::WorkManager>("jobs").schedule([] { hold_at_latch("work"); });
  if (action == "remote") return reeve::lookup<reeve::WorkManager>("jobs").schedule_remote("far", "").get();
  if (action == "timer") {
    reeve::lookup<reeve::TimerManager>("").schedule(std::chrono::seconds{0}, [] { throw std::runtime_error{"late"}; });
  }
  if (action == "lease") {
    const reeve::Lease lease = reeve::lookup<reeve::DataSource>("Store").lease();
    hold_at_latch("lease");
    lease.execute(given("sql"));
  }
  if (action == "hold") hold_at_latch("request");
  if (action == "say") reeve::logger().info(given("text"));
  if (action == "throw") throw std::runtime_error{"told to throw"};
  if (action == "abort") std::abort();
  if (action == "metric") update_metric(given("kind"), given("metric"), std::stod(given("by")));
  if (action == "metrics") {
    for (int number = 0; number < 1002; ++number) reeve::counter("many" + std::to_string(number)).add();
  }
  return reeve::trace_id() + " " + reeve::traceparent() + " " + reeve::tracestate();
}

}  // namespace

REEVE_MODULE(registry) {
  registry.servlet("Steps", "/steps/*",
                   [](reeve::Request& request, reeve::Response& response) { response.write(act(request)); });
  // Each request takes the place of the one before, and so drops that one's reply.
  registry.get("/later", [](reeve::Request& request, reeve::Response& response) {
    static reeve::Reply kept;
    reeve::log_context("order", request.parameter_or("order", ""));
    kept = request.parameter("order") ? response.defer() : reeve::Reply{};
  });
  registry.bean<Stock>("Stock").method("reserve", &Stock::reserve);
  registry.remote_work("far", [](std::string_view /*argument*/, const std::stop_token& /*token*/) {
    say("remote work");
    return reeve::trace_id();
  });
  registry.on_start([] {
    if (setting("listen").empty()) return;
    reeve::lookup<reeve::Queue>("Orders").listen(reeve::lookup<reeve::WorkManager>("mail"), consume);
  });
}
