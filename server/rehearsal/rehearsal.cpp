#include "server/rehearsal/rehearsal.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <cmath>

#include <boost/json.hpp>
#include <fmt/format.h>

#include "server/rehearsal/replay.hpp"
#include "server/rehearsal/setup.hpp"

namespace reeve::rehearsal {
namespace {

namespace json = boost::json;

json::object to_json(const Summary& summary) {
  const auto rounded = [](double milliseconds) { return std::round(milliseconds * 1000) / 1000; };
  return {{"completed", summary.completed},
          {"refused", summary.refused},
          {"mean_wait_ms", rounded(summary.mean_wait_ms)},
          {"p99_wait_ms", rounded(summary.p99_wait_ms)},
          {"mean_response_ms", rounded(summary.mean_response_ms)},
          {"p99_response_ms", rounded(summary.p99_response_ms)},
          {"mean_lease_wait_ms", rounded(summary.mean_lease_wait_ms)},
          {"thread_time_ms", rounded(summary.thread_time_ms)},
          {"limit", summary.limit}};
}

/// Calls `use` with each key of either map, and its value in both. A value that is missing is given as an empty one.
template <typename Map, typename Use>
void for_each_pair(Map recorded, Map rehearsed, Use use) {
  for (const auto& entry : rehearsed) recorded.try_emplace(entry.first);
  for (const auto& [key, value] : recorded) use(key, value, rehearsed[key]);
}

json::array side_by_side(const Summaries& recorded, const Summaries& rehearsed) {
  json::array managers;
  for_each_pair(
      recorded, rehearsed, [&](const ManagerName& name, const ManagerSummary& then, const ManagerSummary& now) {
        json::array components;
        for_each_pair(then.components, now.components,
                      [&](const std::string& component, const Summary& before, const Summary& after) {
                        components.push_back(json::object{
                            {"name", component}, {"recorded", to_json(before)}, {"rehearsed", to_json(after)}});
                      });
        managers.push_back(json::object{{"name", name.work_manager},
                                        {"application", name.application},
                                        {"recorded", to_json(then.all)},
                                        {"rehearsed", to_json(now.all)},
                                        {"components", std::move(components)}});
      });
  return managers;
}

json::value to_json(const std::optional<FirstTrouble>& trouble) {
  if (!trouble) return nullptr;
  return {{"name", trouble->manager.work_manager}, {"application", trouble->manager.application},
          {"component", trouble->component},       {"after_seconds", to_seconds(trouble->after)},
          {"is_refusal", trouble->is_refusal},     {"limit", trouble->limit.empty() ? "none" : trouble->limit}};
}

/// The largest difference between what was recorded and a replay with nothing changed. Each difference is measured in
/// tolerances, so that waits and refusals can be compared. One tolerance is the most that still deserves trust.
json::object fidelity_of(const Traffic& traffic, const Summaries& unchanged) {
  double worst = -1;
  std::string text = "There are no tasks to compare.";
  const auto compare_manager = [&](const ManagerName& name, const ManagerSummary& then, const ManagerSummary& now) {
    const auto compare = [&](std::string_view what, double before, double after, double tolerance,
                             std::string_view unit) {
      const double difference = std::abs(after - before) / tolerance;
      if (difference <= worst) return;
      worst = difference;
      text = fmt::format(
          "With nothing changed, the largest difference is the {} of {} in {}: {:.1f}{} recorded, and {:.1f}{} "
          "rehearsed.",
          what, name.work_manager, name.application, before, unit, after, unit);
    };
    compare("mean wait", then.all.mean_wait_ms, now.all.mean_wait_ms, std::max(0.3 * then.all.mean_wait_ms, 4.0),
            " ms");
    compare("p99 wait", then.all.p99_wait_ms, now.all.p99_wait_ms, std::max(0.3 * then.all.p99_wait_ms, 10.0), " ms");
    compare("part refused", then.all.refused_percent(), now.all.refused_percent(), 4, "%");
  };
  if (traffic.is_of_earlier_settings()) {
    text =
        "A setting has changed since the last task arrived. The recorded figures are of the old settings, so this "
        "rehearsal cannot be checked against them.";
  } else {
    for_each_pair(traffic.recorded(), unchanged, compare_manager);
  }
  const Recording& recording = traffic.recording();
  if (recording.lost > 0) text += fmt::format(" The recording has lost {} tasks of its period.", recording.lost);
  const bool has_lost_much = recording.lost > recording.tasks.size() / 100;
  const bool is_trustworthy = worst >= 0 && worst <= 1 && !has_lost_much;
  if (!is_trustworthy && worst >= 0) text += " That is far off, so do not trust this rehearsal.";
  return {
      {"trustworthy", is_trustworthy}, {"text", text}, {"work_managers", side_by_side(traffic.recorded(), unchanged)}};
}

Setup changed_setup(const Recording& recording, const Question& question, const Edit* variation) {
  Setup setup = recording.setup;
  if (question.domain) set_domain(setup, *question.domain);
  std::vector<Edit> edits = question.edits;
  if (variation != nullptr) edits.push_back(*variation);
  apply_edits(setup, edits, recording.origins);
  setup.cpus = question.cpus.value_or(setup.cpus);
  const ResolvedSetup throws_unless_valid{setup};
  return setup;
}

}  // namespace

json::object rehearse(const Recording& recording, const Question& question) {
  std::vector<Setup> setups;
  setups.reserve(question.variations.size());
  for (const Edit& variation : question.variations) setups.push_back(changed_setup(recording, question, &variation));
  if (setups.empty()) setups.push_back(changed_setup(recording, question, nullptr));

  const Traffic traffic{recording};
  const ReplayResult unchanged = replay(traffic, recording.setup, 1);
  json::object answer{
      {"seconds", to_seconds(traffic.length())},
      {"tasks", traffic.arrivals().size()},
      {"cpus", setups.front().cpus},
      {"load", question.load},
      {"fidelity", fidelity_of(traffic, unchanged.summaries)},
      {"left_out", json::value_from(traffic.left_out())},
      {"not_modelled",
       json::array{
           "A database, or anything else that tasks wait for, becoming slower under more load.",
           "Clients that wait for one reply before they send the next request, and consumers of queues. "
           "Here tasks arrive when they did, however slow the replies are.",
           "Other programs that want the CPUs, triggers on stuck threads, and the limits on connections and memory."}}};

  const auto result_for = [&](const Setup& setup) {
    const bool is_unchanged = setup == recording.setup && question.load == 1;
    const ReplayResult result = is_unchanged ? unchanged : replay(traffic, setup, question.load);
    return json::object{{"work_managers", side_by_side(traffic.recorded(), result.summaries)},
                        {"first_trouble", to_json(result.first_trouble)},
                        {"warnings", json::value_from(result.warnings)}};
  };
  if (question.variations.empty()) {
    for (auto& member : result_for(setups.front())) answer[member.key()] = std::move(member.value());
    return answer;
  }
  answer["work_managers"] = side_by_side(traffic.recorded(), unchanged.summaries);
  json::array variations;
  for (std::size_t index = 0; index < setups.size(); ++index) {
    const std::string& setting = question.variations[index].settings.front();
    json::object row = result_for(setups[index]);
    row["setting"] = setting;
    row["value"] = std::stoi(setting.substr(setting.find('=') + 1));
    variations.push_back(std::move(row));
  }
  answer["variations"] = std::move(variations);
  return answer;
}

// At the lowest priority a rehearsal would hardly get on beside a flood, which is when it is wanted.
void lower_own_priority() { ::setpriority(PRIO_PROCESS, 0, std::max(::getpriority(PRIO_PROCESS, 0), 10)); }

}  // namespace reeve::rehearsal
