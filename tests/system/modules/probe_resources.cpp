#include <chrono>
#include <vector>

#include "tests/system/modules/probe.hpp"

namespace {

/// The SDK's errors are the reply, so that a test can read them.
Actions::mapped_type reporting(std::string (*action)(const Exchange&)) {
  return [action](const Exchange& exchange) {
    try {
      return action(exchange);
    } catch (const reeve::DatabaseError& error) {
      return "error [" + error.sql_state() + "]: " + error.what();
    } catch (const reeve::Error& error) {
      return std::string{"error: "} + error.what();
    }
  };
}

std::string call_bean(const Exchange& exchange) {
  const auto bean = reeve::lookup<reeve::Bean>(exchange["name"]);
  if (exchange["method"] == "create") return bean.create().id();
  return bean.instance(exchange["id"]).call(exchange["method"], exchange["argument"]);
}

std::string first_values_of(const reeve::Rows& rows) {
  std::string text;
  for (const reeve::Row& row : rows) text += row[0].as_string() + ";";
  return text;
}

/// With `then`, the two statements are a batch.
std::string run_without_lease(const Exchange& exchange) {
  const auto source = reeve::lookup<reeve::DataSource>(exchange["source"]);
  if (exchange["then"].empty()) return first_values_of(source.execute(exchange["sql"], exchange["value"]));
  std::string text;
  for (const reeve::Rows& rows :
       source.execute(reeve::Batch{}.add(exchange["sql"], exchange["value"]).add(exchange["then"]))) {
    text += "[" + first_values_of(rows) + "]";
  }
  return text;
}

std::string run_statement(const Exchange& exchange) {
  const auto source = reeve::lookup<reeve::DataSource>(exchange["source"]);
  const reeve::Lease lease = source.lease();
  if (!exchange["label"].empty()) hold_at_latch(exchange["label"]);
  if (!exchange["again"].empty()) source.lease();
  if (!exchange["leave_open"].empty()) lease.execute("BEGIN");

  const std::string sql = exchange["sql"].empty() ? "SELECT 1" : exchange["sql"];
  return first_values_of(exchange["value"].empty() ? lease.execute(sql) : lease.execute(sql, exchange["value"]));
}

std::string send_message(const Exchange& exchange) {
  const auto queue = reeve::lookup<reeve::Queue>(exchange["to"]);
  if (exchange["hours"].empty()) {
    queue.send(exchange["body"], {{"colour", "red"}});
  } else {
    queue.send(exchange["body"], {}, std::chrono::hours{std::stoi(exchange["hours"])});
  }
  return "sent";
}

}  // namespace

Actions resource_actions() {
  return {{"entry", reporting([](const Exchange& exchange) { return reeve::lookup<std::string>(exchange["name"]); })},
          {"bean", reporting(call_bean)},
          {"bean-uncaught", call_bean},
          {"sql", reporting(run_statement)},
          {"execute", reporting(run_without_lease)},
          {"send", reporting(send_message)}};
}

void start_listeners() {
  if (setting("listen").empty()) return;
  reeve::lookup<reeve::Queue>(setting("listen"))
      .listen(
          reeve::lookup<reeve::WorkManager>(setting("listen_on")),
          [](const reeve::Message& message) { hold_at_latch(message.body()); }, setting("subscription"));
}
