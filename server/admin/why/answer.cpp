#include "server/admin/why/answer.hpp"

#include <algorithm>

#include "server/admin/api/replies.hpp"

namespace reeve::admin {
namespace {

/// An obstacle may be found more than once, and a work manager names the pool's resources among its own limits.
bool says_the_same(const Answer& answer, const Answer& obstacle) {
  if (answer.application != obstacle.application) return false;
  if (obstacle.limit == "threads" && (answer.limit == "ceiling" || answer.limit == "reserve")) return true;
  return answer.limit == obstacle.limit && (answer.name == obstacle.name || obstacle.kind == "resource");
}

}  // namespace

Answers with_obstacles(Answers own, const Answers& obstacles) {
  if (obstacles.empty()) return own;
  for (Answer& answer : own) {
    if (!answer.reason.starts_with(nothing_holds_it_back)) continue;
    answer.reason.replace(0, nothing_holds_it_back.size(), "It is within its own limits.");
  }
  for (const Answer& obstacle : obstacles) {
    if (std::ranges::none_of(own, [&](const Answer& answer) { return says_the_same(answer, obstacle); }))
      own.push_back(obstacle);
  }
  std::ranges::stable_sort(own, {}, &Answer::is_clear);
  return own;
}

json::object answer_json(const Answer& answer) {
  const auto holder_json = [](const scheduler::Holder& holder) {
    return json::object{
        {"application", holder.application}, {"work_manager", holder.work_manager}, {"count", holder.count}};
  };
  json::object object{{"kind", answer.kind},
                      {"name", answer.name},
                      {"application", answer.application},
                      {"file", answer.location.file()},
                      {"line", answer.location.line()},
                      {"subject", answer.subject},
                      {"limit", answer.limit},
                      {"constraint", answer.constraint},
                      {"reason", answer.reason},
                      {"holders", array_of(answer.holders, holder_json)},
                      {"unit", answer.unit},
                      {"remedy", answer.remedy},
                      {"action", nullptr}};
  if (const auto& action = answer.action) {
    object["action"] = json::object{{"verb", action->verb}, {"name", action->name}, {"kind", action->kind}};
  }
  return object;
}

}  // namespace reeve::admin
