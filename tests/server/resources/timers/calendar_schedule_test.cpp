#include "server/resources/timers/calendar_schedule.hpp"

#include <chrono>
#include <stdexcept>
#include <string>
#include <vector>

#include <gmock/gmock.h>

#include "tests/server/resources/timers/times.hpp"

namespace reeve::resources {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

/// The next due times, in UTC.
std::vector<std::string> due_times(const std::string& expression, const std::string& zone, const std::string& after,
                                   int count) {
  const auto schedule = CalendarSchedule::cron(expression, zone);
  std::vector<std::string> times;
  for (WallTime time = utc(after); count > 0; --count) {
    time = schedule.next_after(time);
    times.push_back(minute_text(time));
  }
  return times;
}

std::string refusal_of(const std::string& expression, const std::string& zone = "UTC") {
  try {
    CalendarSchedule::cron(expression, zone);
  } catch (const std::invalid_argument& error) {
    return error.what();
  }
  return "accepted";
}

// 1 January 2027 is a Friday.
TEST(CronTest, ReadsListsRangesStepsAndNames) {
  EXPECT_THAT(due_times("10,50-59/5 9 * * *", "UTC", "2027-01-01 09:10", 3),
              ElementsAre("2027-01-01 09:50", "2027-01-01 09:55", "2027-01-02 09:10"));
  EXPECT_THAT(due_times("5/30 */12 * * *", "UTC", "2027-01-01 00:05", 3),
              ElementsAre("2027-01-01 00:35", "2027-01-01 12:05", "2027-01-01 12:35"));
  EXPECT_THAT(due_times(" 00\t08  * Jan,MAR mon-tue\r\n", "UTC", "2027-01-25 12:00", 2),
              ElementsAre("2027-01-26 08:00", "2027-03-01 08:00"));
  EXPECT_THAT(due_times("@Monthly", "Asia/Kolkata", "2027-01-01 00:00", 1), ElementsAre("2027-01-31 18:30"));
}

TEST(CronTest, SundayIsBothZeroAndSeven) {
  for (const char* expression : {"0 0 * * 0", "0 0 * * 7", "0 0 * * sun", "@weekly"}) {
    EXPECT_THAT(due_times(expression, "UTC", "2027-01-01 00:00", 2),
                ElementsAre("2027-01-03 00:00", "2027-01-10 00:00"));
  }
  EXPECT_THAT(due_times("0 0 * * sat-sun", "UTC", "2027-01-01 00:00", 3),
              ElementsAre("2027-01-02 00:00", "2027-01-03 00:00", "2027-01-09 00:00"));
}

TEST(CronTest, ADayMatchesEitherFieldUnlessOneStartsWithAStar) {
  EXPECT_THAT(due_times("0 0 13 * fri", "UTC", "2027-01-01 00:00", 3),
              ElementsAre("2027-01-08 00:00", "2027-01-13 00:00", "2027-01-15 00:00"));
  EXPECT_THAT(due_times("0 0 */2 * fri", "UTC", "2027-01-01 00:00", 2),
              ElementsAre("2027-01-15 00:00", "2027-01-29 00:00"));
}

TEST(CronTest, PassesOverMonthsThatLackTheDay) {
  EXPECT_THAT(due_times("0 0 31 * *", "UTC", "2027-01-31 00:00", 2),
              ElementsAre("2027-03-31 00:00", "2027-05-31 00:00"));
  EXPECT_THAT(due_times("0 0 29 2 *", "UTC", "2096-03-01 00:00", 1), ElementsAre("2104-02-29 00:00"));
}

TEST(CronTest, ARefusalNamesTheField) {
  EXPECT_EQ(refusal_of("60 2 * * *"),
            "'60 2 * * *' is not a cron expression: its minute field has '60', which is not a number from 0 to 59");
  EXPECT_THAT(refusal_of("0 24 * * *"), HasSubstr("hour field has '24'"));
  EXPECT_THAT(refusal_of("0 22-2 * * *"), HasSubstr("hour field has '22-2', which runs backwards"));
  EXPECT_THAT(refusal_of("0 0 0 * *"), HasSubstr("day-of-month field has '0'"));
  EXPECT_THAT(refusal_of("0 0 L * *"), HasSubstr("day-of-month field has 'L'"));
  EXPECT_THAT(refusal_of("0 0 30 2 *"), HasSubstr("day-of-month field has '30', and none of its months"));
  EXPECT_THAT(refusal_of("0 0 * June *"), HasSubstr("month field has 'June'"));
  EXPECT_THAT(refusal_of("0 0 * * 8"), HasSubstr("day-of-week field has '8'"));
  EXPECT_THAT(refusal_of("1,,2 * * * *"), HasSubstr("minute field has ''"));
  EXPECT_THAT(refusal_of("1, * * * *"), HasSubstr("minute field has ''"));
  EXPECT_THAT(refusal_of("*/0 * * * *"), HasSubstr("minute field has '*/0', whose step"));
  EXPECT_THAT(refusal_of("*/90 * * * *"), HasSubstr("minute field has '*/90', whose step"));
  EXPECT_THAT(refusal_of("0 0 2 * * ?"), HasSubstr("needs five fields"));
  EXPECT_THAT(refusal_of(""), HasSubstr("and has 0"));
  EXPECT_THAT(refusal_of("@reboot"), HasSubstr("the shorthands are"));
  EXPECT_THAT(refusal_of(std::string(600, '0') + " * * * *"), HasSubstr("longer than 512 bytes"));
}

TEST(CronTest, AZoneIsANameFromTheDatabase) {
  for (const char* zone :
       {"", "Europe", "Europe/Atlantis", "/usr/share/zoneinfo/UTC", "../zoneinfo/UTC", "leapseconds"}) {
    EXPECT_THAT(refusal_of("@daily", zone), HasSubstr("there is no time zone")) << zone;
  }
}

// Berlin's clocks go from 02:00 to 03:00 at 01:00 UTC on 28 March 2027, and back from 03:00 to 02:00 at 01:00 UTC on
// 31 October.
TEST(SummerTimeTest, SkippedTimesAreDueOnceAtTheChange) {
  EXPECT_THAT(due_times("15,45 2 * * *", "Europe/Berlin", "2027-03-27 01:30", 3),
              ElementsAre("2027-03-27 01:45", "2027-03-28 01:00", "2027-03-29 00:15"));
  EXPECT_THAT(due_times("0 2,3 * * *", "Europe/Berlin", "2027-03-28 00:00", 2),
              ElementsAre("2027-03-28 01:00", "2027-03-29 00:00"));
}

TEST(SummerTimeTest, ARepeatedTimeIsDueTheFirstTime) {
  EXPECT_THAT(due_times("30 2 * * *", "Europe/Berlin", "2027-10-30 12:00", 2),
              ElementsAre("2027-10-31 00:30", "2027-11-01 01:30"));
  EXPECT_THAT(due_times("30 2 * * *", "Europe/Berlin", "2027-10-31 01:10", 1), ElementsAre("2027-11-01 01:30"));
}

TEST(SummerTimeTest, AnExpressionForEveryHourKeepsItsPace) {
  for (const char* zone : {"Europe/Berlin", "America/Sao_Paulo", "Australia/Lord_Howe", "Antarctica/Troll"}) {
    const auto schedule = CalendarSchedule::cron("10,40 * * * *", zone);
    for (WallTime time = utc("2018-01-01 00:10"); time < utc("2019-01-01 00:00"); time += 30min) {
      ASSERT_EQ(schedule.next_after(time), time + 30min) << zone << " after " << minute_text(time);
    }
  }
}

TEST(ScheduleTest, APeriodCountsFrom1970) {
  const auto schedule = CalendarSchedule::every(15min);
  EXPECT_EQ(schedule.text(), "every 900 s");
  EXPECT_EQ(schedule.next_after(utc("2027-01-01 10:07")), utc("2027-01-01 10:15"));
  EXPECT_EQ(schedule.next_after(utc("2027-01-01 10:15")), utc("2027-01-01 10:30"));
  EXPECT_THROW(CalendarSchedule::every(99ms), std::invalid_argument);
  EXPECT_THROW(CalendarSchedule::every(std::chrono::days{367}), std::invalid_argument);
}

TEST(ScheduleTest, FindsTheLastOfManyMissedTimes) {
  const WallTime start = utc("2007-01-01 00:00");
  const WallTime end = utc("2027-06-01 00:00");
  EXPECT_EQ(CalendarSchedule::cron("* * * 1 *", "UTC").last_between(start, end), utc("2027-01-31 23:59"));
  EXPECT_EQ(CalendarSchedule::every(100ms).last_between(start, end + 199ms), end + 100ms);
  EXPECT_EQ(CalendarSchedule::every(1h).last_between(start, end), end);
  EXPECT_EQ(CalendarSchedule::every(1h).last_between(end, end + 59min), std::nullopt);
}

}  // namespace
}  // namespace reeve::resources
