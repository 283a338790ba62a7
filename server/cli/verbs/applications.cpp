// The verbs on applications and their beans.

#include <unistd.h>

#include <iostream>
#include <iterator>

#include <fmt/format.h>

#include "server/cli/client.hpp"
#include "server/cli/output.hpp"
#include "server/cli/verbs.hpp"

namespace reeve::cli {
namespace {

json::object common_fields(const Command& command) {
  json::object request;
  for (const char* flag : {"force", "strict"}) {
    if (command.has(flag)) request[flag] = true;
  }
  if (const auto seconds = command.number("timeout", longest_timeout)) request["timeout"] = *seconds;
  if (const auto seconds = command.number("start-timeout", longest_timeout)) request["start_timeout"] = *seconds;
  if (const auto version = command.number("expect-version", 1e9)) request["expect_version"] = *version;
  return request;
}

json::object send_source(const Command& command, std::string_view route) {
  for (const std::string option : {"plan", "isolate"}) {
    if (command.has(option) && command.has("no-" + option))
      throw UsageError{fmt::format("--{0} and --no-{0} contradict each other", option)};
  }
  if (command.operands[0].empty() || command.value("plan") == "") throw UsageError{"a path is empty"};
  const bool on_terminal = ::isatty(STDERR_FILENO) != 0;
  json::object request = common_fields(command);
  request["path"] = std::filesystem::absolute(command.operands[0]).lexically_normal().string();
  request["no_start"] = command.has("no-start");
  request["progress"] = on_terminal;
  if (const auto name = command.value("name")) request["name"] = *name;
  if (const auto plan = command.value("plan")) request["plan"] = std::filesystem::absolute(*plan).string();
  if (command.has("no-plan")) request["plan"] = "";
  if (command.has("isolate") || command.has("no-isolate")) request["isolate"] = command.has("isolate");

  constexpr std::string_view clear_line = "\r\x1b[K";
  json::object reply = ask(command.domain(), route, request, [clear_line](const json::object& progress) {
    print(stderr, fmt::format("{}Copying: {} files, {:.1f} MiB", clear_line, cell(progress.at("files")),
                              progress.at("bytes").to_number<double>() / (1U << 20U)));
  });
  if (on_terminal) print(stderr, clear_line);
  return reply;
}

json::object send_name(const Command& command, std::string_view route) {
  json::object request = common_fields(command);
  request["name"] = command.operands[0];
  return ask(command.domain(), route, request);
}

std::string show_application(const json::object& reply) {
  const bool has_version = reply.contains("version") && !reply.at("version").is_null();
  std::string text = fmt::format("{}{} is {}", cell(reply.at("name")),
                                 has_version ? " version " + cell(reply.at("version")) : "", cell(reply.at("state")));
  if (reply.contains("port") && reply.at("state") == "running") {
    for (const json::value& root : reply.at("context_roots").as_array())
      text += fmt::format("\n  {}{}", server_url(reply), cell(root));
  }
  return text + "\n";
}

std::string show_deployed(const json::object& reply) {
  return show_application(reply) + show_processes(json::array(1, reply));
}

json::object call_method(const Command& command) {
  json::object request = common_fields(command);
  std::string argument = command.operands.size() > 2 ? command.operands[2] : "";
  if (argument == "-") argument.assign(std::istreambuf_iterator<char>{std::cin}, {});
  request.insert({{"bean", command.operands[0]}, {"method", command.operands[1]}, {"argument", argument}});
  if (const auto instance = command.value("instance")) request["instance"] = *instance;
  json::object reply = ask(command.domain(), "/beans/call", request);
  if (const std::string instance = text_at(reply, "instance"); !instance.empty() && !command.has("instance")) {
    reply["report"] = fmt::format("The bean is stateful. To call this instance again: --instance {}\n", instance);
  }
  return reply;
}

/// A line break is added only for a terminal. A pipe gets exactly the bytes that the bean returned.
std::string show_result(const json::object& reply) {
  const std::string result = text_at(reply, "result");
  return result.empty() || result.ends_with('\n') || ::isatty(STDOUT_FILENO) == 0 ? result : result + "\n";
}

std::string show_list(const json::object& reply) {
  const json::array& applications = reply.at("applications").as_array();
  if (applications.empty()) return "No application is deployed.\n";
  return show_applications(reply) + "\n" + show_processes(applications);
}

}  // namespace

std::string show_processes(const json::array& applications) {
  std::string text;
  for (const json::value& application : applications) {
    if (text_at(application.as_object(), "process").empty()) continue;
    text += fmt::format("{} {}\n", cell(application.at("name")), cell(application.at("process")));
  }
  return text;
}

std::string show_applications(const json::object& reply) {
  const json::array& applications = reply.at("applications").as_array();
  if (applications.empty()) return {};
  Table table;
  table.add({"APPLICATION", "VERSION", "STATE", "CONTEXT ROOT", "DETAIL"});
  for (const json::value& application : applications) {
    const json::array& versions = application.at("versions").as_array();
    const bool deployed = !application.at("version").is_null();
    const bool failed = application.at("reason") != "";
    table.add({cell(application.at("name")), cell(application.at("version")),
               cell(application.at("state")) + (application.at("isolated") == true ? ", isolated" : ""),
               cell(application.at("context_roots")),
               cell(failed || !deployed ? application.at("reason") : versions[0].at("source"))});
    for (std::size_t index = deployed ? 1 : 0; index < versions.size(); ++index) {
      const json::object& version = versions[index].as_object();
      table.add({"", cell(version.at("version")), cell(version.at("state")), "",
                 cell(version.at(version.contains("held_by") ? "held_by" : "source"))});
    }
  }
  return table.text();
}

std::vector<Verb> application_verbs() {
  const Option name{"name", "NAME", "the application's name; else that of the folder or file"};
  const Option plan{"plan", "FILE", "a deployment plan to apply"};
  const Option isolate{"isolate", "", "run it in a process of its own, even if its libraries need none"};
  const Option no_isolate{"no-isolate", "", "run it in the server's process, even if its libraries need their own"};
  const Option strict{"strict", "", "refuse it if its descriptors give warnings"};
  const Option drain{"timeout", "S", "seconds for the running version to finish its work (30)"};
  const Option start{"start-timeout", "S", "seconds for the application to start (120)"};
  const Option expect{"expect-version", "N", "refuse unless this is the application's current version"};
  return {
      {"deploy",
       "PATH",
       "Copy a folder, library or archive into the domain, and start it",
       {name, plan, {"no-start", "", "leave it stopped"}, isolate, no_isolate, strict, start},
       [](const Command& command) { return send_source(command, "/applications/deploy"); },
       show_deployed},
      {"redeploy",
       "PATH",
       "Replace an application with a new version while it serves",
       {name, plan, {"no-plan", "", "drop the plan that it has"}, isolate, no_isolate, strict, drain, start, expect},
       [](const Command& command) { return send_source(command, "/applications/redeploy"); },
       show_deployed},
      {"rollback",
       "APP",
       "Return to the previous version",
       {drain, start, expect},
       [](const Command& command) { return send_name(command, "/applications/rollback"); },
       show_application},
      {"undeploy",
       "APP",
       "Stop an application and remove it, with its sessions",
       {drain, expect},
       [](const Command& command) { return send_name(command, "/applications/undeploy"); },
       show_application},
      {"start",
       "APP",
       "Start a stopped application",
       {start, expect},
       [](const Command& command) { return send_name(command, "/applications/start"); },
       show_application},
      {"stop",
       "APP",
       "Stop an application once its work has ended",
       {drain, {"force", "", "refuse its queued work, and do not wait for what runs"}, expect},
       [](const Command& command) { return send_name(command, "/applications/stop"); },
       show_application},
      {"list",
       "",
       "List the applications with their versions and states",
       {},
       [](const Command& command) { return ask(command.domain(), "/applications"); },
       show_list},
      {"call",
       "BEAN METHOD [ARGUMENT]",
       "Call a bean: JNDI-NAME or APP/EJB-NAME; '-' reads the argument",
       {{"instance", "ID", "the instance of a stateful bean; else a new one"},
        {"timeout", "S", "seconds to wait (30)"}},
       call_method,
       show_result},
  };
}

}  // namespace reeve::cli
