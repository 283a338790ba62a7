// The input is read as a cron expression, and as a timer's stored record.
#include <chrono>
#include <stdexcept>
#include <string_view>

#include "server/resources/timers/calendar_schedule.hpp"
#include "server/resources/timers/cron_expression.hpp"
#include "server/resources/timers/timer_record.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace reeve::fuzz {
namespace {

void check_cron(std::string_view text) try {
  const resources::CronExpression expression{text};
  const cctz::civil_minute start{2027, 10, 30, 23, 0};
  const cctz::civil_minute next = expression.next_after(start);
  require(next > start && expression.matches(next), "the next time is a later one that matches");
  for (cctz::civil_minute time = start + 1; time < next && time - start < 3000; ++time) {
    require(!expression.matches(time), "no match is passed over");
  }

  const auto schedule = resources::CalendarSchedule::cron(text, "Europe/Berlin");
  const WallTime before_the_clocks_go_back = std::chrono::sys_days{std::chrono::year{2027} / 10 / 31};
  WallTime due = before_the_clocks_go_back;
  for (int count = 0; count < 3; ++count) {
    const WallTime later = schedule.next_after(due);
    require(later > due, "due times advance");
    due = later;
  }
  require(schedule.last_between(before_the_clocks_go_back, due + std::chrono::seconds{59}) == due,
          "the search for the last due time agrees with stepping");
} catch (const std::invalid_argument& error) {
  require(std::string_view{error.what()}.find("is not a cron expression") != std::string_view::npos,
          "a refusal says what was refused");
}

void check_record(std::string_view text) {
  resources::TimerRecord record;
  try {
    record = resources::decode_timer_record(text, "it");
  } catch (const std::runtime_error&) {
    return;
  }
  require(resources::decode_timer_record(resources::encode_timer_record(record), "it") == record,
          "a record reads back as it was written");
}

}  // namespace

void check(std::string_view input) {
  check_cron(input);
  check_record(input);
}

}  // namespace reeve::fuzz
