// `run`: serves applications without a domain.

#include <unistd.h>

#include <cstdlib>

#include "descriptors/text.hpp"
#include "server/admin/api/replies.hpp"
#include "server/cli/serving.hpp"
#include "server/cli/standalone.hpp"
#include "server/cli/temporary_folder.hpp"
#include "server/cli/verbs.hpp"
#include "server/support/files.hpp"

namespace reeve::cli {
namespace {

/// Unless the configuration has a root-logger, every line goes to standard output and to no file.
void log_to_standard_output(descriptors::Logging& logging) {
  if (logging.root.location.known()) return;
  const std::string name = "default CONSOLE";
  logging.handlers.push_back({.name = name});
  logging.root.location = descriptors::Location{"reeve run"};
  logging.root.handlers = {{name, {}}};
}

/// With `as_json`, the handlers for standard output and error write JSON, and without it text. Files stay as they are.
void choose_console_format(descriptors::Logging& logging, bool as_json) {
  for (descriptors::LogHandler& handler : logging.handlers) {
    if (handler.kind != descriptors::LogHandlerKind::console || handler.json.has_value() == as_json) continue;
    handler.json = as_json ? std::optional{descriptors::JsonFormatter{}} : std::nullopt;
  }
}

deployment::Overrides run_overrides(const Command& command) {
  const std::optional<std::string> format = command.value("log");
  if (format && format != "text" && format != "json") {
    throw UsageError{"--log takes text or json, not " + descriptors::quote(*format)};
  }
  return [format, port = command.port(), address = command.value("listen")](descriptors::Domain& domain,
                                                                            const std::string& /*config_text*/) {
    domain.server.listen_port = port.value_or(domain.server.listen_port);
    domain.server.listen_address = address.value_or(domain.server.listen_address);
    descriptors::Logging& logging = domain.logging ? *domain.logging : domain.logging.emplace();
    log_to_standard_output(logging);
    if (format) choose_console_format(logging, format == "json");
  };
}

/// On a read-only file system, SQLite and the applications still get a place for temporary files.
void provide_temporary_folder(const deployment::DomainFolder& folder) {
  if (::access(descriptors::process_environment("TMPDIR").value_or("/tmp").c_str(), W_OK) == 0) return;
  const std::filesystem::path own = folder.root() / "tmp";
  create_private_folder(own);
  ::setenv("TMPDIR", own.c_str(), 1);
}

json::object run_applications(const Command& command) {
  if (command.has("domain")) throw UsageError{"run needs no --domain; --state names the folder for its state"};
  for (const std::string option : {"listen", "config", "state"}) {
    if (command.value(option) == "") throw UsageError{"--" + option + " is empty"};
  }
  const Ports ports{.health = command.port("health-port")};
  const deployment::Overrides overrides = run_overrides(command);
  // The kernel drops a signal for process 1 unless it is blocked or handled. A signal must not skip the clean-up
  // either.
  daemon::block_operator_signals();

  return admin::attempt([&](descriptors::Diagnostics& diagnostics) {
    std::optional<TemporaryFolder> temporary;
    if (!command.has("state")) temporary.emplace(TemporaryFolder::Preferred::disk);
    const deployment::DomainFolder folder =
        open_standalone({.root = temporary ? temporary->path().string() : *command.value("state"),
                         .applications = command.operands,
                         .config = command.value("config"),
                         .overrides = overrides});
    provide_temporary_folder(folder);

    daemon::DaemonOptions options;
    options.needs_every_application = true;
    options.watches_sources = command.has("watch");
    if (temporary) options.before_exit = [&temporary] { temporary->remove(); };
    return serve_domain(command, folder, ports, std::move(options), diagnostics);
  });
}

}  // namespace

std::vector<Verb> run_verbs() {
  return {{"run",
           "PATH...",
           "Serve applications in the foreground, without a domain",
           {{"port", "N", "listen on this port instead of 7001; 0 takes any free one"},
            {"listen", "ADDRESS", "listen at this address instead of 127.0.0.1; 0.0.0.0 in a container"},
            {"config", "FILE", "a config.xml, for work managers, data sources, queues and the rest"},
            {"state", "DIR", "keep messages, sessions and the default database here; else in a temporary folder"},
            {"health-port", "N", "answer the health checks on this port, without TLS or credentials"},
            {"log", "FORMAT", "text, or json for one object on each line"},
            {"watch", "", "deploy an application again when it has been rebuilt"},
            {"no-supervisor", "", "run in one process, for a debugger; a crash is then not recovered from"}},
           run_applications,
           nullptr}};  // it returns only with an error
}

}  // namespace reeve::cli
