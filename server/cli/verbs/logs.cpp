// `logs`: the lines of the server, or of one application. It reads the log's file, so it needs no server.

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <deque>

#include <boost/json/serialize.hpp>
#include <fmt/format.h>

#include "descriptors/spelling.hpp"
#include "descriptors/text.hpp"
#include "server/cli/log_reader.hpp"
#include "server/cli/output.hpp"
#include "server/cli/verbs.hpp"
#include "server/deployment/configuration/configuration.hpp"
#include "server/deployment/configuration/settings.hpp"
#include "server/deployment/store/application_store.hpp"
#include "server/logging/log_routing.hpp"

namespace reeve::cli {
namespace {

constexpr std::chrono::milliseconds follow_interval{100};

/// Of the handlers that write this category's lines to a file, the one that gets most levels.
const LogHandlerSettings& file_handler_for(const LogRouting& routing, const std::string& category) {
  std::vector<LogRoute> routes = routing.routes_of(category);
  std::erase_if(routes, [](const LogRoute& route) { return !route.handler->destination.is_file(); });
  if (routes.empty()) throw std::runtime_error{"config.xml sends these lines to no file, so they cannot be read back"};
  return *std::ranges::min(routes, {}, &LogRoute::level).handler;
}

/// Whether the file gets no lines but those of this category and the ones below it.
bool is_own_file(const LogRouting& routing, const std::string& category, const std::filesystem::path& file) {
  const auto writes_to_file = [&](std::string_view other) {
    return std::ranges::any_of(routing.routes_of(other),
                               [&file](const LogRoute& route) { return route.handler->destination.path == file; });
  };
  const auto shares_file = [&](const LogCategorySettings& other) {
    return !(other.category + ".").starts_with(category + ".") && writes_to_file(other.category);
  };
  return !writes_to_file("") && std::ranges::none_of(routing.settings().categories, shares_file);
}

/// Where an application's entries, or the server's, are to be found.
struct LogSource {
  std::filesystem::path file;
  bool is_shared = false;  ///< whether the application's entries have to be picked out
};

LogSource log_source_for(const LogSettings& settings, const std::string& application) {
  const LogRouting routing{settings};
  const std::string category = application.empty() ? "reeve.server" : "app." + application;
  const LogHandlerSettings& handler = file_handler_for(routing, category);
  const std::filesystem::path& file = handler.destination.path;
  if (application.empty() || is_own_file(routing, category, file)) return {file};

  const std::size_t bracket = handler.pattern.find('[');
  if (!handler.json && (bracket == std::string::npos || bracket != handler.pattern.find("[%c]"))) {
    throw std::runtime_error{
        fmt::format("the lines of {} cannot be told from the others in {}: give the log handler '{}' a json-formatter, "
                    "or a pattern whose first brackets are [%c]",
                    application, file.string(), handler.name)};
  }
  return {file, true};
}

/// For an application that has no lines: it may have been misspelt.
void require_known_application(const deployment::DomainFolder& folder, const descriptors::Domain& domain,
                               const std::string& name) {
  std::vector<std::string> known;
  for (const auto& manifest : deployment::ApplicationStore{folder.applications()}.manifests())
    known.push_back(manifest.name);
  for (const descriptors::AppDeployment& element : domain.app_deployments) known.push_back(element.name);
  if (descriptors::contains(known, name)) return;
  descriptors::Nearest nearest{name};
  for (const std::string& each : known) nearest.consider(each);
  const std::string suggestion = nearest.suggestion();
  throw std::runtime_error{fmt::format("no application {} is deployed, and the log has no line of it{}{}",
                                       descriptors::quote(name), suggestion.empty() ? "" : "; ", suggestion)};
}

/// Returns false once nobody reads standard output, as after `reeve logs --follow | head`.
bool wait_while_read() {
  pollfd output{.fd = STDOUT_FILENO};
  return ::poll(&output, 1, follow_interval.count()) <= 0 && std::ferror(stdout) == 0;
}

json::object read_logs(const Command& command) {
  const double wanted = command.number("lines", 1e6).value_or(1000);
  if (wanted != std::floor(wanted)) throw UsageError{"--lines takes a whole number"};
  const std::string application = command.operands.empty() ? "" : command.operands[0];
  const deployment::DomainFolder folder = command.domain();
  descriptors::Diagnostics not_about_the_log;
  const auto configuration =
      read_configuration(folder, deployment::domain_options(std::nullopt, false), not_about_the_log);
  const LogSource source = log_source_for(deployment::log_settings(configuration->domain, folder), application);
  const std::filesystem::path& file = source.file;
  if (!exists(file)) {
    throw std::runtime_error{"there is no " + file.string() +
                             ": no server has run, or it logs to standard output, as 'reeve run' does"};
  }

  std::deque<std::string> entries;
  bool has_any = false;
  const auto keep = [&](std::string_view entry) {
    if (source.is_shared && !is_entry_of(entry, application)) return;
    has_any = true;
    entries.emplace_back(entry);
  };
  LogReader reader{file};
  reader.read([&](std::string_view entry) {
    keep(entry);
    if (static_cast<double>(entries.size()) > wanted) entries.pop_front();
  });
  if (!has_any && !application.empty()) require_known_application(folder, configuration->domain, application);
  if (!command.has("follow")) return {{"file", file.string()}, {"lines", json::array(entries.begin(), entries.end())}};

  const auto print_entries = [&] {
    for (; !entries.empty(); entries.pop_front()) {
      const std::string& entry = entries.front();
      print(stdout, (command.has("json") ? json::serialize(json::object{{"line", entry}}) : entry) + "\n");
    }
  };
  print_entries();
  while (wait_while_read()) {
    reader.read([&](std::string_view entry) {
      keep(entry);
      print_entries();
    });
  }
  return {{"text", ""}};
}

/// The log has escaped control characters already.
std::string show_log_lines(const json::object& reply) {
  std::string text;
  for (const json::value& line : reply.at("lines").as_array()) text += std::string{line.as_string()} + "\n";
  return text;
}

}  // namespace

std::vector<Verb> log_verbs() {
  return {{"logs",
           "[APP]",
           "Print the end of the server's log, or one application's lines in it",
           {{"follow", "", "go on printing lines as they are written"}, {"lines", "N", "start with the last N (1000)"}},
           read_logs,
           show_log_lines}};
}

}  // namespace reeve::cli
