#include "server/containers/work/timer_activity.hpp"

#include <exception>

#include <fmt/core.h>

namespace reeve::containers {

void IntervalActivity::run(const std::function<void()>& callback) {
  {
    const Lock lock{mutex_};
    is_running_ = true;
    began_ = wall_now();
  }
  try {
    callback();
  } catch (const std::exception& error) {
    const Lock lock{mutex_};
    is_running_ = false;
    failed_ = wall_now();
    failure_ = resources::timer_failure_text(error.what());
    throw;
  }
  const Lock lock{mutex_};
  is_running_ = false;
}

TimerReport IntervalActivity::report(TimePoint next_expiry) const {
  TimerReport report{.schedule = "once"};
  if (schedule_.period > Duration::zero()) {
    report.schedule =
        fmt::format("fixed {} {:.12g} s", schedule_.fixed_rate ? "rate" : "delay", to_seconds(schedule_.period));
  }
  const Lock lock{mutex_};
  if (is_running_) {
    report.state = TimerReport::State::running;
  } else if (next_expiry != never) {
    report.next_run = wall_after(wall_now(), next_expiry - Clock::now());
  }
  report.last_run = began_;
  report.failed = failed_;
  report.failure = failure_;
  return report;
}

TimerReport CalendarActivity::report(TimePoint /*next_expiry*/) const {
  const resources::CalendarTimer::Status status = timer_->status();
  TimerReport::State state = TimerReport::State::waiting;
  if (status.running_for) {
    state = TimerReport::State::running;
  } else if (!status.trouble.empty()) {
    state = TimerReport::State::trouble;
  } else if (status.runs_elsewhere) {
    state = TimerReport::State::running_elsewhere;
  }
  return {.name = name_,
          .schedule = timer_->schedule().text(),
          .one_member = one_member_,
          .state = state,
          .last_run = status.record.began,
          .last_server = status.record.server,
          .next_run = status.next_due,
          .failed = status.record.failed,
          .failure = status.record.failure,
          .trouble = status.trouble};
}

std::optional<WallTime> CalendarActivity::due_time() const {
  const resources::CalendarTimer::Status status = timer_->status();
  return status.running_for.value_or(status.next_due);
}

}  // namespace reeve::containers
