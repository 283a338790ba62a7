// `timers`.

#include <string>
#include <vector>

#include <fmt/format.h>

#include "server/cli/client.hpp"
#include "server/cli/output.hpp"
#include "server/cli/verbs.hpp"

namespace reeve::cli {
namespace {

std::string show_timers(const json::object& reply) {
  const json::array& timers = reply.at("timers").as_array();
  if (timers.empty()) return "None.\n";
  std::string text = table_of(timers, {{"APPLICATION", "application"},
                                       {"TIMER", "name"},
                                       {"SCHEDULE", "schedule"},
                                       {"STATE", "state"},
                                       {"LAST RUN", "last_run"},
                                       {"ON", "last_server"},
                                       {"NEXT RUN", "next_run"}});
  std::string notes;
  for (const json::value& timer : timers) {
    const std::string subject = fmt::format("{} of {}", cell(timer.at(timer.at("name") == "" ? "schedule" : "name")),
                                            cell(timer.at("application")));
    if (timer.at("trouble") != "") notes += fmt::format("{} cannot run: {}\n", subject, cell(timer.at("trouble")));
    if (timer.at("last_failed").is_null()) continue;
    notes += fmt::format("{} last failed at {}: {}\n", subject, cell(timer.at("last_failed")),
                         cell(timer.at("last_failure")));
  }
  if (reply.at("left_out").to_number<std::size_t>() > 0) {
    notes += fmt::format("{} more timers without a name are not listed.\n", cell(reply.at("left_out")));
  }
  return notes.empty() ? text : text + "\n" + notes;
}

}  // namespace

std::vector<Verb> timer_verbs() {
  return {{"timers",
           "",
           "List each timer with its last and next run, and its last failure",
           {},
           [](const Command& command) { return ask(command.domain(), "/timers"); },
           show_timers}};
}

}  // namespace reeve::cli
