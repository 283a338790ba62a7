#include "server/admin/why/timer_answer.hpp"

#include <fmt/format.h>

#include "server/resources/timers/calendar_schedule.hpp"

namespace reeve::admin {

Answer timer_answer(const std::string& application, const containers::TimerReport& timer) {
  using enum containers::TimerReport::State;
  Answer answer{.kind = "timer",
                .name = timer.name,
                .application = application,
                .subject = fmt::format("timer {} of {} ({}), next due at {}", timer.name, application, timer.schedule,
                                       resources::utc_text(timer.next_run.value_or(WallTime::max())))};
  switch (timer.state) {
    case waiting: answer.reason = "It waits only for its due time, and then for its work manager."; break;
    case running:
    case running_elsewhere:
      answer.limit = "still-running";
      answer.reason = fmt::format("Its next run waits for the one that began at {} on {}.",
                                  resources::utc_text(timer.last_run.value_or(WallTime{})), timer.last_server);
      answer.remedy = fmt::format("'reeve threads --stacks' on {} shows where that run is", timer.last_server);
      break;
    case suspended:
      answer.limit = "suspended";
      answer.reason = "It does not run: its timer manager is suspended, or an older version's timers have yet to end.";
      break;
    case trouble:
      answer.limit = "timer-record";
      answer.reason = fmt::format("It does not run until its record can be read and written: {}.", timer.trouble);
      break;
  }
  return answer;
}

}  // namespace reeve::admin
