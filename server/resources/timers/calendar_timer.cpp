#include "server/resources/timers/calendar_timer.hpp"

#include <algorithm>
#include <exception>
#include <stdexcept>
#include <utility>

#include <fmt/core.h>

#include "server/support/random.hpp"
#include "server/support/utf8.hpp"

namespace reeve::resources {
namespace {

/// How often the record is read while another has a run, or while the store fails.
constexpr std::chrono::seconds record_poll_interval{1};
constexpr int most_write_attempts = 5;
constexpr const char* record_keeps_changing = "its record changes each time that it is about to be written";

std::string new_run_id() { return random_hex(8); }

}  // namespace

std::string timer_failure_text(std::string_view thrown) {
  constexpr std::size_t longest = 1000;
  return thrown.empty() ? "an exception without a text" : to_valid_utf8(thrown, longest);
}

CalendarTimer::CalendarTimer(CalendarSchedule schedule, std::shared_ptr<TimerStore> store, Settings settings)
    : schedule_(std::move(schedule)),
      store_(std::move(store)),
      settings_(std::move(settings)),
      covered_until_(settings_.clock()),
      run_(new_run_id()),
      status_{.next_due = schedule_.next_after(covered_until_)} {}

Duration CalendarTimer::poll(TimePoint now, const std::function<void()>& callback) {
  try {
    if (outcome_) record_end();
    const std::optional<WallTime> due = claim(now);
    set_trouble("");
    if (due) {
      run(*due, callback);
      record_end();
    }
    withdraw();
    return time_to_wait();
  } catch (const std::exception& error) {
    missing_run_.clear();  // announcements may not have been arriving either
    set_trouble(error.what());
    return record_poll_interval;
  }
}

/// Returns the due time of the run that this timer is to start now.
std::optional<WallTime> CalendarTimer::claim(TimePoint now) {
  for (int attempt = 0; attempt < most_write_attempts; ++attempt) {
    const StoredTimer seen = read();
    const TimerRecord& record = seen.record;
    if (record.run == run_) return record.due;  // an earlier claim was stored, although no answer said so

    const WallTime wall_time = settings_.clock();
    advance_to(record, wall_time);
    TimerRecord wanted = record;
    if (!record.run.empty()) {
      if (!was_interrupted(record.run, now)) return std::nullopt;
      wanted.run.clear();
      wanted.failed = wall_time;
      wanted.failure = fmt::format("the run due at {} on {} was interrupted, or its end could not be recorded",
                                   utc_text(record.due.value_or(WallTime{})), record.server);
    }
    const std::optional<WallTime> due = schedule_.last_between(covered_until_, wall_time);
    // While members have different schedules, each stores its own at first and with its runs, and not at every poll.
    if (due || record.schedule.empty() || !has_stored_schedule_) {
      wanted.schedule = schedule_.text();
      wanted.covered_until = due.value_or(covered_until_);
    }
    if (due) {
      if (!announce()) return std::nullopt;
      wanted.due = due;
      wanted.began = wall_time;
      wanted.server = settings_.server;
      wanted.run = run_;
    }
    if (wanted != record && !replace(seen, wanted)) continue;
    has_stored_schedule_ = true;
    if (!record.run.empty()) settings_.log.warn("{}: {}", settings_.description, wanted.failure);
    return due;
  }
  throw std::runtime_error{record_keeps_changing};
}

/// Works out up to when due times need no run.
void CalendarTimer::advance_to(const TimerRecord& record, WallTime now) {
  // A new or changed schedule makes up for nothing from before it was scheduled.
  const WallTime covered =
      record.schedule == schedule_.text() ? record.covered_until : std::max(record.covered_until, covered_until_);
  if (covered <= now + longest_step_back) {
    covered_until_ = covered;
  } else if (covered_until_ > now + longest_step_back) {
    settings_.log.warn("{}: the clock has gone back from {} to {}, and the timer follows it", settings_.description,
                       utc_text(covered_until_), utc_text(now));
    covered_until_ = now;
    has_stored_schedule_ = false;  // or the record's time would count again once it is less far ahead
  }
}

bool CalendarTimer::was_interrupted(const std::string& run, TimePoint now) {
  if (store_->is_announced(run)) {
    missing_run_.clear();
    return false;
  }
  if (std::exchange(missing_run_, run) != run) missing_since_ = now;
  return now - missing_since_ >= store_->announcement_delay();
}

void CalendarTimer::run(WallTime due, const std::function<void()>& callback) {
  covered_until_ = due;
  {
    const Lock lock{mutex_};
    status_.running_for = due;
    status_.next_due = schedule_.next_after(due);
  }
  try {
    callback();
    outcome_ = "";
  } catch (const std::exception& error) {
    settings_.log.error("{} failed: {}", settings_.description, error.what());
    outcome_ = timer_failure_text(error.what());
  }
  const Lock lock{mutex_};
  status_.running_for.reset();
}

void CalendarTimer::record_end() {
  for (int attempt = 0; attempt < most_write_attempts; ++attempt) {
    const StoredTimer seen = read();
    if (seen.record.run == run_) {  // or else another has given up waiting for it
      TimerRecord wanted = seen.record;
      wanted.run.clear();
      if (outcome_ && !outcome_->empty()) {
        wanted.failed = settings_.clock();
        wanted.failure = *outcome_;
      }
      if (!replace(seen, wanted)) continue;
    }
    withdraw();
    outcome_.reset();
    run_ = new_run_id();
    return;
  }
  throw std::runtime_error{record_keeps_changing};
}

Duration CalendarTimer::time_to_wait() {
  const WallTime next_due = schedule_.next_after(covered_until_);
  const Duration left = next_due - settings_.clock();
  const Lock lock{mutex_};
  status_.next_due = next_due;
  if (is_abandoned_) return longest_wait;
  if (!status_.runs_elsewhere) return std::clamp<Duration>(left, Duration::zero(), longest_wait);
  return left > Duration::zero() ? std::min<Duration>(left, record_poll_interval) : record_poll_interval;
}

StoredTimer CalendarTimer::read() {
  StoredTimer seen = store_->read();
  const Lock lock{mutex_};
  status_.record = seen.record;
  status_.runs_elsewhere = !seen.record.run.empty() && seen.record.run != run_;
  return seen;
}

bool CalendarTimer::replace(const StoredTimer& seen, const TimerRecord& wanted) {
  if (!store_->replace(seen, wanted)) return false;
  const Lock lock{mutex_};
  status_.record = wanted;
  status_.runs_elsewhere = false;
  return true;
}

/// Returns false if the timer has been abandoned.
bool CalendarTimer::announce() {
  const Lock lock{mutex_};
  if (is_abandoned_) return false;
  if (announced_.empty()) store_->announce(announced_ = run_);
  return true;
}

void CalendarTimer::withdraw() {
  const Lock lock{mutex_};
  if (!announced_.empty()) store_->withdraw(std::exchange(announced_, {}));
}

void CalendarTimer::abandon() {
  {
    const Lock lock{mutex_};
    is_abandoned_ = true;
  }
  withdraw();
}

void CalendarTimer::set_trouble(const std::string& trouble) {
  {
    const Lock lock{mutex_};
    if (std::exchange(status_.trouble, trouble).empty() == trouble.empty()) return;
  }
  if (trouble.empty()) {
    settings_.log.info("{} has its record again", settings_.description);
  } else {
    settings_.log.warn("{} waits until its record can be read and written: {}", settings_.description, trouble);
  }
}

CalendarTimer::Status CalendarTimer::status() const {
  const Lock lock{mutex_};
  return status_;
}

}  // namespace reeve::resources
