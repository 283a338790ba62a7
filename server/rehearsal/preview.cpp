#include "server/rehearsal/preview.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <functional>
#include <iostream>
#include <stdexcept>
#include <string>

#include <boost/json.hpp>

#include "modules/loader/child_process.hpp"
#include "server/rehearsal/recording_file.hpp"
#include "server/rehearsal/rehearsal.hpp"

namespace reeve::rehearsal {
namespace {

namespace json = boost::json;

/// This keeps the answer within what the pipe from the process holds.
constexpr std::size_t most_rows = 8;

json::value parse_any_bytes(std::string_view text, json::error_code& error) {
  return json::parse(text, error, {}, {.allow_invalid_utf8 = true});
}

/// One point of refusals counts as much as ten milliseconds of waiting.
double change_in(const json::value& manager) {
  const auto weight = [](const json::value& figures) {
    const auto refused = figures.at("refused").to_number<double>();
    const double all = std::max(refused + figures.at("completed").to_number<double>(), 1.0);
    return figures.at("p99_wait_ms").to_number<double>() + 1000 * refused / all;
  };
  return std::abs(weight(manager.at("rehearsed")) - weight(manager.at("recorded")));
}

void shorten(json::array& rows) { rows.resize(std::min(rows.size(), most_rows)); }

json::object answer_for_input() {
  std::string first_line;
  std::getline(std::cin, first_line);
  json::error_code error;
  const json::value edit = parse_any_bytes(first_line, error);
  const Recording recording = read_recording(std::cin, "the recent traffic");
  json::object answer = rehearse(
      recording, {.edits = {{json::value_to<std::string>(edit.at("kind")), json::value_to<std::string>(edit.at("name")),
                             json::value_to<std::vector<std::string>>(edit.at("settings"))}}});
  answer.at("fidelity").as_object().erase("work_managers");
  json::array& managers = answer.at("work_managers").as_array();
  std::stable_sort(managers.begin(), managers.end(),
                   [](const json::value& one, const json::value& other) { return change_in(one) > change_in(other); });
  shorten(managers);
  shorten(answer.at("left_out").as_array());
  for (json::value& manager : managers) manager.as_object().erase("components");
  return answer;
}

}  // namespace

json::object preview(const Recording& recording, const Edit& edit) {
  const json::object request{{"kind", edit.kind}, {"name", edit.name}, {"settings", json::value_from(edit.settings)}};
  const loader::ChildOutcome outcome =
      loader::run_child({"/proc/self/exe", std::string{preview_verb}},
                        json::serialize(request) + "\n" + write_recording(recording), std::chrono::seconds{30});
  if (outcome.timed_out) throw std::runtime_error{"the rehearsal took over 30 s; try 'reeve rehearse'"};
  json::error_code error;
  json::value answer = parse_any_bytes(outcome.output, error);
  if (!answer.is_object()) throw std::runtime_error{"the rehearsal has failed: " + outcome.output.substr(0, 1000)};
  return std::move(answer.get_object());
}

int run_preview() {
  lower_own_priority();
  std::ios::sync_with_stdio(false);
  try {
    std::cout << answer_for_input();
  } catch (const UnusedDefinition&) {
    std::cout << json::object{{"work_managers", json::array{}}};
  } catch (const std::exception& error) {
    std::cout << json::object{{"error", error.what()}};
  }
  return 0;
}

}  // namespace reeve::rehearsal
