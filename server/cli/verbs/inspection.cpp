// `check` and `explain`, which need no server.

#include <fmt/format.h>

#include "descriptors/explain.hpp"
#include "server/admin/api/replies.hpp"
#include "server/cli/verbs.hpp"
#include "server/deployment/offline.hpp"

namespace reeve::cli {
namespace {

using descriptors::Severity;

deployment::InspectionRequest inspection_request(const Command& command) {
  deployment::InspectionRequest request{.domain = command.domain_if_any(),
                                        .server = command.value("server"),
                                        .name = command.value("name").value_or(""),
                                        .plan = command.value("plan")};
  request.path = request.domain ? request.domain->root() : ".";
  if (!command.operands.empty()) request.path = command.operands[0];
  return request;
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

void add_verdict(json::object& reply, const descriptors::Diagnostics& diagnostics) {
  reply["errors"] = diagnostics.count(Severity::error);
  reply["warnings"] = diagnostics.count(Severity::warning);
  if (!diagnostics.has_errors()) return;
  reply["error"] = counted(diagnostics.count(Severity::error), "error") + ", " +
                   counted(diagnostics.count(Severity::warning), "warning");
}

void add_processes(json::object& reply, const deployment::Inspection& found) {
  json::array processes;
  for (const auto& [name, process] : found.processes) processes.push_back({{"name", name}, {"process", process}});
  reply["processes"] = std::move(processes);
}

json::object check_path(const Command& command) {
  return admin::attempt([&](descriptors::Diagnostics& diagnostics) {
    deployment::InspectionRequest request = inspection_request(command);
    request.trial = {trial_command(), deployment::Trial::Purpose::check};
    const deployment::Inspection found = inspect(request, diagnostics);
    if (command.has("strict")) diagnostics.promote_warnings();
    json::object reply{{"diagnostics", descriptors::diagnostics_json(diagnostics)}};
    add_processes(reply, found);
    add_verdict(reply, diagnostics);
    return reply;
  });
}

std::string show_verdict(const json::object& reply) {
  return show_processes(reply.at("processes").as_array()) +
         fmt::format("No errors, {}.\n", counted(reply.at("warnings").to_number<std::size_t>(), "warning"));
}

json::object explain_path(const Command& command) {
  return admin::attempt([&](descriptors::Diagnostics& diagnostics) {
    deployment::InspectionRequest request = inspection_request(command);
    request.trial = {trial_command(), deployment::Trial::Purpose::list_routes};
    const deployment::Inspection found = inspect(request, diagnostics);
    const descriptors::Domain* domain = found.domain ? &*found.domain : nullptr;
    json::object reply = descriptors::explain_json(domain, found.applications, diagnostics);
    add_processes(reply, found);
    reply["text"] =
        descriptors::explain_text(domain, found.applications) + show_processes(reply.at("processes").as_array());
    add_verdict(reply, diagnostics);
    return reply;
  });
}

}  // namespace

std::vector<Verb> inspection_verbs() {
  const Option server{"server", "NAME", "leave out what is not targeted at this server"};
  const Option plan{"plan", "FILE", "apply this deployment plan to the application"};
  const Option name{"name", "NAME", "the name under which the application would be deployed"};
  return {{"check",
           "[PATH]",
           "Report every problem in a domain, an application or a descriptor",
           {{"strict", "", "count warnings as errors"}, server, plan, name},
           check_path,
           show_verdict},
          {"explain",
           "[PATH]",
           "Show which work manager each component gets, and why",
           {server, plan, name},
           explain_path,
           nullptr}};
}

}  // namespace reeve::cli
