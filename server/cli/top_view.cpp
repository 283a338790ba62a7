#include "server/cli/top_view.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include <boost/json/serialize.hpp>
#include <fmt/format.h>

#include "server/cli/output.hpp"

namespace reeve::cli {

namespace json = boost::json;

namespace {

double figure_at(const json::value& row, std::string_view key) { return row.at(key).to_number<double>(); }

std::string instance_key(const json::object& row) {
  json::array parts;
  for (const char* key : {"application", "version", "kind", "scope", "module", "name"}) {
    parts.push_back(row.contains(key) ? row.at(key) : json::value());
  }
  return json::serialize(parts);
}

/// `before` is null for an instance that is new.
json::object with_rates(json::object row, const json::value* before, double seconds) {
  const auto gain = [&](std::string_view key) {
    return row.at(key).to_number<double>() - (before != nullptr ? figure_at(*before, key) : 0);
  };
  const auto rate = [seconds](double count) { return seconds > 0 ? std::max(count, 0.0) / seconds : 0; };
  const auto mean = [](double sum, double count) { return count > 0 ? json::value(sum / count) : json::value(); };
  row.insert({{"completed_per_second", rate(gain("completed"))},
              {"refused_per_second", rate(gain("rejected") + gain("expired"))},
              {"threads_used", rate(gain("thread_ms") / 1000)},
              {"mean_wait_ms", mean(gain("wait_ms"), gain("completed") + gain("executing"))},
              {"mean_thread_ms", mean(gain("thread_ms"), gain("completed"))}});
  return row;
}

/// The heaviest keys of each work manager that has share-by.
std::string keys_table(const json::array& managers) {
  json::array rows;
  std::set<std::string> seen;
  for (const json::value& manager : managers) {
    json::object identity = manager.as_object();
    identity.erase("version");  // the versions of an application count their keys together
    const json::array& keys = manager.at("heaviest_keys").as_array();
    if (keys.empty() || !seen.insert(instance_key(identity)).second) continue;
    for (const json::value& key : keys) {
      json::object& row = rows.emplace_back(key).as_object();
      row.insert({{"application", manager.at("application")}, {"name", manager.at("name")}});
      if (row["key"] == "") row["key"] = "(no key)";
    }
  }
  return table_of(rows, {{"KEY", "key"},
                         {"APPLICATION", "application"},
                         {"WORK MANAGER", "name"},
                         {"RUN", "executing"},
                         {"WAIT", "pending"},
                         {"DEFERRED", "deferred"},
                         {"REFUSED", "rejected"},
                         {"THREAD TIME", "thread_ms"}});
}

}  // namespace

json::object top_frame(const json::object& earlier, const json::object& status) {
  const double seconds =
      (figure_at(status.at("server"), "uptime_ms") - figure_at(earlier.at("server"), "uptime_ms")) / 1000;
  std::map<std::string, const json::value*> before;
  for (const json::value& row : earlier.at("work_managers").as_array()) before[instance_key(row.as_object())] = &row;

  json::array rows;
  for (const json::value& row : status.at("work_managers").as_array()) {
    rows.push_back(with_rates(row.as_object(), before[instance_key(row.as_object())], seconds));
  }
  const auto busyness = [](const json::value& row) {
    return std::tuple{std::max(figure_at(row, "executing"), figure_at(row, "threads_used")), figure_at(row, "pending")};
  };
  std::stable_sort(rows.begin(), rows.end(),
                   [&](const json::value& left, const json::value& right) { return busyness(left) > busyness(right); });
  return {{"server", status.at("server")},
          {"pool", status.at("pool")},
          {"work_managers", std::move(rows)},
          {"constraints", status.at("constraints")}};
}

std::string top_text(const json::object& frame) {
  const json::value& server = frame.at("server");
  const json::value& pool = frame.at("pool");
  json::array rows = frame.at("work_managers").as_array();
  double throughput = 0;
  for (json::value& value : rows) {
    throughput += figure_at(value, "completed_per_second");
    json::object& row = value.as_object();
    for (const char* key : {"completed_per_second", "refused_per_second", "threads_used"}) {
      const std::string rounded = fmt::format("{:.1f}", figure_at(value, key));
      row[key] = rounded;
    }
    if (row["application"] == "") row["application"] = "(server)";
  }
  json::array in_use;
  for (const json::value& constraint : frame.at("constraints").as_array()) {
    if (figure_at(constraint, "in_use") + figure_at(constraint, "waiting") > 0) in_use.push_back(constraint);
  }

  std::string text = fmt::format("{} is {}, up {}; {:.1f} completed a second\n", cell(server.at("name")),
                                 cell(server.at("state")), span_text(figure_at(server, "uptime_ms")), throughput);
  text += fmt::format("Pool: {} threads; {} busy, {} hogging, {} stuck; {} queued; load {} on {} CPUs\n\n",
                      cell(pool.at("threads")), cell(pool.at("busy")), cell(pool.at("hogging")), cell(pool.at("stuck")),
                      cell(pool.at("queued")), cell(pool.at("load")), cell(pool.at("cpus")));
  text += table_of(rows, {{"APPLICATION", "application"},
                          {"WORK MANAGER", "name"},
                          {"RUN", "executing"},
                          {"WAIT", "pending"},
                          {"DEFERRED", "deferred"},
                          {"STUCK", "stuck"},
                          {"DONE/S", "completed_per_second"},
                          {"REFUSED/S", "refused_per_second"},
                          {"THREADS", "threads_used"},
                          {"OLDEST WAIT", "oldest_wait_ms"},
                          {"MEAN WAIT", "mean_wait_ms"},
                          {"MEAN RUN", "mean_thread_ms"}});
  if (const std::string keys = keys_table(rows); !keys.empty()) text += "\n" + keys;
  if (in_use.empty()) return text;
  return text + "\n" +
         table_of(in_use, {{"CONSTRAINT", "name"},
                           {"APPLICATION", "application"},
                           {"KIND", "kind"},
                           {"IN USE", "in_use"},
                           {"LIMIT", "count"},
                           {"WAITING", "waiting"}});
}

}  // namespace reeve::cli
