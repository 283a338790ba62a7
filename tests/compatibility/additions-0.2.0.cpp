// What release 0.2.0 added to the SDK, in brief, built against its frozen headers.
#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include <reeve/reeve.hpp>

namespace {

using reeve::Request;
using reeve::Response;

void count_bytes(Request& request, Response& response) {
  std::vector<char> buffer(4096);
  std::size_t all = 0;
  while (const std::size_t size = request.read(buffer)) all += size;
  response.write(std::string{request.path_parameter("id")} + " has " + std::to_string(all));
}

void run_batch(Request& /*request*/, Response& response) {
  const auto source = reeve::lookup<reeve::DataSource>("jdbc/notes");
  reeve::migrate(source, "additions", {{1, "CREATE TABLE sizes (size INTEGER)"}});
  source.execute(reeve::Batch{}.add("INSERT INTO sizes VALUES (?)", 20).add("INSERT INTO sizes VALUES (?)", 22));
  response.write(source.execute("SELECT sum(size) FROM sizes")[0][0].as_string());
}

void answer_later(Request& /*request*/, Response& response) {
  reeve::lookup<reeve::WorkManager>("sums").schedule([reply = response.defer()]() mutable { reply.end("later"); });
}

}  // namespace

REEVE_MODULE(registry) {
  registry.put("/files/{id}", count_bytes).max_body(std::size_t{1} << 25U);
  registry.get("/batch", run_batch).dispatch_policy("sums");
  registry.get("/later", answer_later);
  registry.get("/tenant", [](Request&, Response& response) {
    response.write(reeve::current_caller().value_or(reeve::Caller{}).tenant);
  });
  registry.get("/watch", [](Request&, Response& response) { response.event_stream().join("news"); });
  registry.websocket("/socket", [](reeve::WebSocket& socket, std::string_view message) {
    reeve::broadcast("news", message);
    socket.send(message);
  });
  registry.filter("Marking", "/files/*", [](Request&, Response& response, const reeve::Next& next) {
    reeve::log_context("step", "marking");
    reeve::counter("marked").add();
    response.set_header("X-Marked", "yes");
    next();
  });
  registry.authenticator([](const Request& head) -> std::optional<reeve::Caller> {
    const auto tenant = head.header("X-Tenant");
    return tenant ? std::optional{reeve::Caller{"tester", {}, std::string{*tenant}}} : std::nullopt;
  });
  registry.on_start([] {
    reeve::lookup<reeve::TimerManager>("sums").schedule_cron("0 2 29 2 *", "Europe/Berlin", [] {},
                                                             {.name = "leap-day"});
  });
}
