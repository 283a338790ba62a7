#include "server/admin/reports/timers_report.hpp"

#include <optional>
#include <string_view>
#include <utility>

#include "server/admin/api/replies.hpp"
#include "server/resources/timers/calendar_schedule.hpp"

namespace reeve::admin {
namespace {

std::string_view timer_state_name(containers::TimerReport::State state) {
  using enum containers::TimerReport::State;
  switch (state) {
    case waiting: return "waiting";
    case running: return "running";
    case running_elsewhere: return "running-elsewhere";
    case suspended: return "suspended";
    case trouble: return "trouble";
  }
  return {};
}

json::value utc_or_null(std::optional<WallTime> time) {
  return time ? json::value(resources::utc_text(*time)) : json::value();
}

json::object timer_json(const std::string& application, const containers::TimerReport& timer) {
  return {{"application", application},
          {"name", timer.name},
          {"schedule", timer.schedule},
          {"work_manager", timer.work_manager},
          {"one_member", timer.one_member},
          {"state", timer_state_name(timer.state)},
          {"last_run", utc_or_null(timer.last_run)},
          {"last_server", timer.last_server},
          {"next_run", utc_or_null(timer.next_run)},
          {"last_failed", utc_or_null(timer.failed)},
          {"last_failure", timer.failure},
          {"trouble", timer.trouble}};
}

}  // namespace

json::object timers_report(const deployment::ApplicationTable& table) {
  constexpr std::size_t most_unnamed = 100;
  json::array timers;
  std::size_t left_out = 0;
  for (const deployment::Deployed& application : table.all()) {
    if (!application.running) continue;
    const containers::Timers::Report report = application.running->application().timers().report(most_unnamed);
    for (const containers::TimerReport& timer : report.timers) {
      timers.push_back(timer_json(application.manifest.name, timer));
    }
    left_out += report.left_out;
  }
  return {{"timers", std::move(timers)}, {"left_out", left_out}};
}

}  // namespace reeve::admin
