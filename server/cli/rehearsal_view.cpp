#include "server/cli/rehearsal_view.hpp"

#include <map>

#include <boost/json/array.hpp>
#include <fmt/format.h>

#include "server/cli/output.hpp"

namespace reeve::cli {
namespace {

namespace json = boost::json;

std::string manager_name(const json::value& manager) {
  return fmt::format("{}/{}", cell(manager.at("application")), cell(manager.at("name")));
}

json::object row_of(std::string_view name, std::string_view label, const json::value& figures) {
  json::object row = figures.as_object();
  row["name"] = name;
  row["label"] = label;
  if (name.empty()) row["name"] = " ";
  if (row["limit"] == "none") row["limit"] = nullptr;
  return row;
}

std::string figures_table(const json::array& rows) {
  return table_of(rows, {{"WORK MANAGER", "name"},
                         {"", "label"},
                         {"COMPLETED", "completed"},
                         {"REFUSED", "refused"},
                         {"MEAN WAIT", "mean_wait_ms"},
                         {"P99 WAIT", "p99_wait_ms"},
                         {"MEAN RESPONSE", "mean_response_ms"},
                         {"P99 RESPONSE", "p99_response_ms"},
                         {"THREAD TIME", "thread_time_ms"},
                         {"LIMIT", "limit"}});
}

/// A work manager with one component has one pair of rows for both.
std::string side_by_side_table(const json::array& managers) {
  json::array rows;
  const auto add = [&rows](std::string_view name, const json::value& subject) {
    rows.push_back(row_of(name, "recorded", subject.at("recorded")));
    rows.push_back(row_of("", "rehearsed", subject.at("rehearsed")));
  };
  for (const json::value& manager : managers) {
    const json::array& components = manager.at("components").as_array();
    if (components.size() == 1) {
      add(fmt::format("{}: {}", manager_name(manager), cell(components.front().at("name"))), manager);
      continue;
    }
    add(manager_name(manager), manager);
    for (const json::value& component : components) add("  " + cell(component.at("name")), component);
  }
  return figures_table(rows);
}

/// Each work manager has a row for what was recorded, and one for each value.
std::string variations_table(const json::array& variations) {
  std::map<std::string, json::array> rows_of_manager;
  for (const json::value& variation : variations) {
    for (const json::value& manager : variation.at("work_managers").as_array()) {
      json::array& rows = rows_of_manager[manager_name(manager)];
      if (rows.empty()) rows.push_back(row_of(manager_name(manager), "recorded", manager.at("recorded")));
      rows.push_back(row_of("", variation.at("setting").as_string(), manager.at("rehearsed")));
    }
  }
  json::array all;
  for (const auto& [name, rows] : rows_of_manager) all.insert(all.end(), rows.begin(), rows.end());
  return figures_table(all);
}

std::string trouble_text(const json::value& trouble) {
  if (trouble.is_null()) return "Nothing is newly refused, or waits far longer than it did.\n";
  return fmt::format("First to break is {} under {}: after {}, a task {}{}.\n", cell(trouble.at("component")),
                     manager_name(trouble), span_text(1000 * trouble.at("after_seconds").to_number<double>()),
                     trouble.at("is_refusal").as_bool() ? "is refused" : "waits far longer than the recorded ones",
                     trouble.at("limit") == "none" ? "" : fmt::format(" ({})", cell(trouble.at("limit"))));
}

std::string list_text(std::string_view heading, const json::array& sentences) {
  std::string text = sentences.empty() ? "" : fmt::format("{}:\n", heading);
  for (const json::value& sentence : sentences) text += fmt::format("  {}\n", cell(sentence));
  return text;
}

}  // namespace

std::string show_rehearsal(const json::object& answer) {
  std::string text = "The recording has no task to rehearse.\n";
  if (answer.at("tasks") != 0) {
    text =
        fmt::format("{} of traffic, at a load of {:g}, on {:g} CPUs.\n{}\n\n",
                    span_text(1000 * answer.at("seconds").to_number<double>()), answer.at("load").to_number<double>(),
                    answer.at("cpus").to_number<double>(), cell(answer.at("fidelity").at("text")));
    if (const json::value* variations = answer.if_contains("variations")) {
      text += variations_table(variations->as_array()) + "\n";
      for (const json::value& each : variations->as_array()) {
        text += list_text("With " + cell(each.at("setting")), each.at("warnings").as_array());
      }
    } else {
      text += side_by_side_table(answer.at("work_managers").as_array()) + "\n" +
              trouble_text(answer.at("first_trouble")) + list_text("Warnings", answer.at("warnings").as_array());
    }
    text += list_text("Not modelled", answer.at("not_modelled").as_array());
  }
  return text + list_text("Left out", answer.at("left_out").as_array());
}

}  // namespace reeve::cli
