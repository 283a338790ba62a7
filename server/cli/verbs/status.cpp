// `status`, `threads` and `why`.

#include <utility>

#include <fmt/format.h>

#include "descriptors/text.hpp"
#include "server/admin/why/resource_answers.hpp"
#include "server/cli/client.hpp"
#include "server/cli/output.hpp"
#include "server/cli/verbs.hpp"

namespace reeve::cli {
namespace {

constexpr std::size_t decisions_shown = 3;
constexpr std::size_t holders_shown = 5;

std::string time_at(const json::value& object, std::string_view key) {
  return span_text(object.at(key).to_number<double>());
}

std::string show_server(const json::object& status) {
  const json::object& server = status.at("server").as_object();
  const json::value& pool = status.at("pool");
  const json::value& http = status.at("http");
  std::string text =
      fmt::format("{} is {} at {} (process {}, up {})\n", cell(server.at("name")), cell(server.at("state")),
                  server_url(server), cell(server.at("pid")), time_at(server, "uptime_ms"));
  text +=
      fmt::format("HTTP: {} connections open, {} requests, {} bad, {} timed out\n", cell(http.at("open_connections")),
                  cell(http.at("requests")), cell(http.at("bad_requests")), cell(http.at("timeouts")));
  for (const json::value& thread : status.at("event_threads").as_array()) {
    text += fmt::format("Event thread: lag {}, at most {}; {} overstays\n", time_at(thread, "lag_ms"),
                        time_at(thread, "longest_lag_ms"), cell(thread.at("overstays")));
  }
  text += fmt::format("Pool: {} threads of at most {}; {} busy, {} hogging, {} stuck; {} queued; load {} on {} CPUs\n",
                      cell(pool.at("threads")), cell(pool.at("max")), cell(pool.at("busy")), cell(pool.at("hogging")),
                      cell(pool.at("stuck")), cell(pool.at("queued")), cell(pool.at("load")), cell(pool.at("cpus")));
  const json::array& decisions = pool.at("decisions").as_array();
  for (std::size_t index = decisions.size() - std::min(decisions.size(), decisions_shown); index < decisions.size();
       ++index) {
    const json::value& decision = decisions[index];
    text += fmt::format("  {} ago, to {} threads, it {}\n", time_at(decision, "ago_ms"), cell(decision.at("threads")),
                        cell(decision.at("reason")));
  }
  return text;
}

std::string show_work_managers(json::array rows) {
  for (json::value& value : rows) {
    json::object& row = value.as_object();
    const auto completed = row["completed"].to_number<double>();
    const double started = completed + row["executing"].to_number<double>();
    if (started > 0) row["mean_wait_ms"] = json::value(row.at("wait_ms").to_number<double>() / started);
    if (completed > 0) row["mean_thread_ms"] = json::value(row.at("thread_ms").to_number<double>() / completed);
    if (row["application"] == "") row["application"] = "(server)";
    if (row["state"] != "running") row["name"] = fmt::format("{} ({})", text_at(row, "name"), text_at(row, "state"));
  }
  return table_of(rows, {{"APPLICATION", "application"},
                         {"WORK MANAGER", "name"},
                         {"PENDING", "pending"},
                         {"EXECUTING", "executing"},
                         {"DEFERRED", "deferred"},
                         {"STUCK", "stuck"},
                         {"COMPLETED", "completed"},
                         {"REJECTED", "rejected"},
                         {"ABANDONED", "abandoned"},
                         {"EXPIRED", "expired"},
                         {"OLDEST WAIT", "oldest_wait_ms"},
                         {"MEAN WAIT", "mean_wait_ms"},
                         {"MEAN THREAD", "mean_thread_ms"},
                         {"THREAD TIME", "thread_ms"}});
}

/// One row for each account that holds something or has been refused.
std::string show_shared_resources(const json::array& resources) {
  Table table;
  table.add({"SHARED RESOURCE", "IN USE", "OF", "APPLICATION", "HOLDS", "MAY TAKE", "REFUSED"});
  for (const json::value& resource : resources) {
    const auto amount = [&resource](const json::value& count) {
      return resource.at("unit") == "bytes" ? admin::amount_text(count.to_number<std::size_t>(), "bytes") : cell(count);
    };
    const std::vector<std::string> totals{cell(resource.at("name")), amount(resource.at("used")),
                                          amount(resource.at("total"))};
    bool has_row = false;
    for (const json::value& account : resource.at("accounts").as_array()) {
      if (account.at("used") == 0 && account.at("refused") == 0) continue;
      std::vector<std::string> row = std::exchange(has_row, true) ? std::vector<std::string>(totals.size()) : totals;
      const std::string version = account.at("version").is_null() ? "" : " version " + cell(account.at("version"));
      row.insert(row.end(), {account.at("application") == "" ? "(server)" : cell(account.at("application")) + version,
                             amount(account.at("used")), amount(account.at("available")), cell(account.at("refused"))});
      table.add(std::move(row));
    }
    if (!has_row) table.add(totals);
  }
  return resources.empty() ? "" : table.text();
}

std::string show_cluster(const json::object& status) {
  const json::value* report = status.if_contains("cluster");
  if (report == nullptr || report->is_null()) return "";
  const json::object& cluster = report->as_object();
  return fmt::format("Cluster {}: {}\n", cell(cluster.at("name")),
                     cluster.at("connected") == true ? "connected to " + cell(cluster.at("url"))
                                                     : "not connected: " + cell(cluster.at("reason"))) +
         table_of(cluster.at("members").as_array(), {{"MEMBER", "name"},
                                                     {"PROCESS", "process"},
                                                     {"THIS ONE", "self"},
                                                     {"SILENT FOR", "silent_ms"},
                                                     {"REMOTE WORK", "remote_work"}});
}

std::string show_status(const json::object& status) {
  const auto section = [&](std::string_view key, const std::vector<Column>& columns) {
    return table_of(status.at(key).as_array(), columns);
  };
  std::vector<std::string> sections{
      show_server(status),
      show_applications(status),
      show_work_managers(status.at("work_managers").as_array()),
      section("request_classes", {{"REQUEST CLASS", "name"},
                                  {"APPLICATION", "application"},
                                  {"SHARE", "share"},
                                  {"GOAL", "goal_ms"},
                                  {"MEAN RESPONSE", "mean_response_ms"},
                                  {"COMPLETED", "completed"},
                                  {"THREAD TIME", "thread_ms"}}),
      section("constraints", {{"CONSTRAINT", "name"},
                              {"APPLICATION", "application"},
                              {"KIND", "kind"},
                              {"IN USE", "in_use"},
                              {"LIMIT", "count"},
                              {"WAITING", "waiting"}}),
      section("thread_pools", {{"THREAD POOL", "name"},
                               {"KIND", "kind"},
                               {"THREADS", "current_thread_count"},
                               {"MAX", "max_threads"},
                               {"ACTIVE", "active_count"},
                               {"STUCK", "stuck"},
                               {"QUEUED", "queue_size"},
                               {"BLOCKED", "blocked_count"},
                               {"COMPLETED", "completed_task_count"},
                               {"REJECTED", "rejected_count"},
                               {"HANDED OFF", "handed_off_count"}}),
      show_shared_resources(status.at("shared_resources").as_array()),
      section("data_sources", {{"DATA SOURCE", "name"},
                               {"STATE", "state"},
                               {"IN USE", "in_use"},
                               {"MAX", "max_capacity"},
                               {"WAITING", "waiting"},
                               {"LEASES", "leases"},
                               {"TIMEOUTS", "timeouts"},
                               {"REASON", "reason"}}),
      show_queues(status),
      show_cluster(status),
      section("libraries",
              {{"STILL MAPPED", "file"}, {"APPLICATION", "application"}, {"VERSION", "version"}, {"STATE", "state"}})};
  std::erase(sections, "");
  return descriptors::join(sections, "\n");
}

std::string show_threads(const json::object& reply) {
  const json::array& threads = reply.at("threads").as_array();
  if (threads.empty()) return "None.\n";
  std::string text = table_of(threads, {{"THREAD", "name"},
                                        {"ID", "id"},
                                        {"STATE", "state"},
                                        {"APPLICATION", "application"},
                                        {"WORK MANAGER", "work_manager"},
                                        {"AGE", "age_ms"},
                                        {"REQUEST", "request"},
                                        {"WAITS FOR", "waits_for"}});
  for (const json::value& thread : threads) {
    if (!thread.as_object().contains("stack")) continue;
    text += fmt::format("\n{} is in {}\n", cell(thread.at("name")), cell(thread.at("request")));
    for (const json::value& task : thread.at("nested").as_array()) {
      text += fmt::format("  running {} under {} itself\n", cell(task.at("request")), cell(task.at("work_manager")));
    }
    for (const json::value& frame : thread.at("stack").as_array()) text += fmt::format("    at {}\n", cell(frame));
  }
  return text;
}

std::string show_holder(const json::object& holder, const std::string& unit) {
  const auto count = holder.at("count").to_number<std::size_t>();
  return fmt::format("{} by {}{}", unit == "bytes" ? admin::amount_text(count, unit) : std::to_string(count),
                     holder.at("application") == "" ? "the server" : cell(holder.at("application")),
                     holder.at("work_manager") == "" ? "" : " under " + cell(holder.at("work_manager")));
}

std::string show_answer(const json::value& answer) {
  std::string text = cell(answer.at("subject")) + "\n";
  for (const std::string& line : descriptors::split(answer.at("reason").as_string(), '\n'))
    text += "  " + printable(line) + "\n";

  const json::array& holders = answer.at("holders").as_array();
  std::vector<std::string> named;
  for (const json::value& holder : holders) {
    if (named.size() == holders_shown) {
      named.push_back(fmt::format("and {} more", holders.size() - holders_shown));
      break;
    }
    named.push_back(show_holder(holder.as_object(), text_at(answer.as_object(), "unit")));
  }
  if (!named.empty()) text += fmt::format("  Held: {}.\n", descriptors::join(named));
  if (answer.at("remedy") != "") text += fmt::format("  To lift it: {}\n", cell(answer.at("remedy")));
  return text;
}

std::string show_answers(const json::object& reply) {
  std::vector<std::string> answers;
  for (const json::value& answer : reply.at("answers").as_array()) answers.push_back(show_answer(answer));
  return descriptors::join(answers, "\n");
}

json::object ask_for_threads(const Command& command) {
  return ask(command.domain(), "/threads", {{"stuck", command.has("stuck")}, {"stacks", command.has("stacks")}});
}

}  // namespace

std::vector<Verb> status_verbs() {
  return {
      {"status",
       "",
       "Show the pool, work managers, constraints and resources",
       {},
       [](const Command& command) { return ask(command.domain(), "/status"); },
       show_status},
      {"threads",
       "",
       "List the workers and what each is running",
       {{"stuck", "", "only the stuck ones"}, {"stacks", "", "give every busy thread's stack, not only a stuck one's"}},
       ask_for_threads,
       show_threads},
      {"why",
       "PATH|NAME",
       "Say what holds back a URL path, route, application, work manager, queue or resource",
       {},
       [](const Command& command) { return ask(command.domain(), "/why", {{"target", command.operands[0]}}); },
       show_answers}};
}

}  // namespace reeve::cli
