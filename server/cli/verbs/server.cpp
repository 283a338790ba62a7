// `serve` and `shutdown`.

#include <fmt/format.h>

#include "server/admin/api/replies.hpp"
#include "server/cli/client.hpp"
#include "server/cli/output.hpp"
#include "server/cli/serving.hpp"
#include "server/cli/verbs.hpp"

namespace reeve::cli {
namespace {

json::object serve(const Command& command) {
  const Ports ports{.web = command.port()};
  return admin::attempt([&](descriptors::Diagnostics& diagnostics) {
    return serve_domain(command, command.domain(), ports, {}, diagnostics);
  });
}

std::string show_serving(const json::object& reply) {
  return fmt::format("Reeve serves {} at {} (process {}).\n", cell(reply.at("domain")), server_url(reply),
                     cell(reply.at("pid")));
}

json::object shut_down_server(const Command& command) {
  json::object request{{"force", command.has("force")}};
  if (const auto seconds = command.number("timeout", longest_timeout)) request["timeout"] = *seconds;
  const deployment::DomainFolder folder = command.domain();
  json::object reply = ask(folder, "/shutdown", request);
  // The lock is free once the process has ended, unless a service manager has started another.
  if (!reply.contains("error")) folder.lock(Clock::now() + std::chrono::seconds{10});
  return reply;
}

std::string show_shut_down(const json::object& reply) {
  std::string text;
  for (const json::value& work : reply.at("abandoned").as_array()) text += fmt::format("Abandoned: {}\n", cell(work));
  return text + "The server has shut down.\n";
}

}  // namespace

std::string server_url(const json::object& reply) {
  const std::string address = cell(reply.at("address"));
  return fmt::format("{}://{}:{}", reply.contains("scheme") ? text_at(reply, "scheme") : "http",
                     address.find(':') == std::string::npos ? address : "[" + address + "]", cell(reply.at("port")));
}

std::vector<Verb> server_verbs() {
  return {
      {"serve",
       "",
       "Run the domain's server",
       {{"port", "N", "listen on this port instead of config.xml's; 0 takes any free one"},
        {"server", "NAME", "which of config.xml's servers this is"},
        {"detach", "", "go on in the background, and return once it serves"},
        {"no-supervisor", "", "run in one process, for a debugger; a crash is then not recovered from"}},
       serve,
       show_serving},
      {"shutdown",
       "",
       "End the server once its work has ended",
       {{"timeout", "S", "seconds to wait; else config.xml's graceful-shutdown-timeout"}, {"force", "", "do not wait"}},
       shut_down_server,
       show_shut_down}};
}

}  // namespace reeve::cli
