#include "server/resources/timers/calendar_timer.hpp"

#include <algorithm>
#include <chrono>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include <gmock/gmock.h>

#include "server/resources/timers/timer_files.hpp"
#include "server/support/files.hpp"
#include "tests/server/resources/timers/times.hpp"
#include "tests/server/support/temp_folder.hpp"
#include "tests/server/threads/captured_log.hpp"

namespace reeve::resources {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::ThrowsMessage;

/// Lets a test act just before and just after the next write.
class InterruptibleStore final : public MemoryTimerStore {
 public:
  bool replace(const StoredTimer& seen, const TimerRecord& wanted) override {
    if (before_write) std::exchange(before_write, {})();
    const bool replaced = MemoryTimerStore::replace(seen, wanted);
    if (after_write) std::exchange(after_write, {})();
    return replaced;
  }

  Duration announcement_delay() const override { return 5s; }

  std::function<void()> before_write;
  std::function<void()> after_write;
};

void fail_to_answer() { throw std::runtime_error{"no answer"}; }

class CalendarTimerTest : public ::testing::Test {
 protected:
  std::unique_ptr<CalendarTimer> start(const std::string& expression = "0 2 * * *", const std::string& server = "a") {
    auto timer = std::make_unique<CalendarTimer>(
        CalendarSchedule::cron(expression, "UTC"), store_,
        CalendarTimer::Settings{"the timer", server, log_.logger(), [this] { return wall_; }});
    poll(*timer);
    return timer;
  }

  /// Notes each run as its due time and the time of day at which it began.
  Duration poll(CalendarTimer& timer, const std::function<void()>& body = {}) {
    return timer.poll(steady_, [&] {
      runs_.push_back(minute_text(timer.status().running_for.value_or(WallTime{})) + " at" +
                      minute_text(wall_).substr(10));
      if (body) body();
    });
  }

  /// Polls whenever the timer asks for it.
  void pass(CalendarTimer& timer, Duration span) {
    while (span > Duration::zero()) {
      const Duration step = std::min(span, poll(timer));
      span -= step;
      steady_ += step;
      wall_ += step;
    }
    poll(timer);
  }

  std::shared_ptr<InterruptibleStore> store_ = std::make_shared<InterruptibleStore>();
  threads::CapturedLog log_;
  WallTime wall_ = utc("2027-01-01 12:00");
  TimePoint steady_;
  std::vector<std::string> runs_;
};

TEST_F(CalendarTimerTest, RunsAtEachDueTimeAndNotForThoseBeforeItsFirstStart) {
  const auto timer = start();
  pass(*timer, 48h);
  EXPECT_THAT(runs_, ElementsAre("2027-01-02 02:00 at 02:00", "2027-01-03 02:00 at 02:00"));
  EXPECT_EQ(timer->status().next_due, utc("2027-01-04 02:00"));
}

TEST_F(CalendarTimerTest, ASuccessorNeitherRepeatsNorSkips) {
  pass(*start(), 14h);
  pass(*start(), 24h - 1s);
  wall_ += 2s;
  start();
  EXPECT_THAT(runs_, ElementsAre("2027-01-02 02:00 at 02:00", "2027-01-03 02:00 at 02:00"));
}

TEST_F(CalendarTimerTest, MakesUpOnceForAnOutageEvenBeforeItsFirstRun) {
  start();
  wall_ += 72h;
  pass(*start(), 1h);
  EXPECT_THAT(runs_, ElementsAre("2027-01-04 02:00 at 12:00"));
}

TEST_F(CalendarTimerTest, AChangedScheduleMakesUpOnlyForWhatCameAfterTheChange) {
  pass(*start(), 24h);
  start("0 9 * * *");
  wall_ += 24h;
  start("0 9 * * *");
  EXPECT_THAT(runs_, ElementsAre("2027-01-02 02:00 at 02:00", "2027-01-03 09:00 at 12:00"));
}

TEST_F(CalendarTimerTest, AStepForwardIsNoticedWithinAMinuteAndGivesOneRun) {
  const auto timer = start();
  EXPECT_EQ(poll(*timer), 1min);
  wall_ += 72h;
  pass(*timer, 1h);
  EXPECT_THAT(runs_, ElementsAre("2027-01-04 02:00 at 12:00"));
}

TEST_F(CalendarTimerTest, AStepBackRepeatsNothing) {
  const auto timer = start("0 * * * *");
  pass(*timer, 1h);
  wall_ -= 3h;
  pass(*timer, 4h);
  EXPECT_THAT(runs_, ElementsAre("2027-01-01 13:00 at 13:00", "2027-01-01 14:00 at 14:00"));
}

TEST_F(CalendarTimerTest, AStepBackOfJustOverThreeHoursIsFollowed) {
  const auto timer = start("0 * * * *");
  pass(*timer, 1h);
  wall_ -= 210min;
  pass(*timer, 1h);
  EXPECT_THAT(runs_, ElementsAre("2027-01-01 13:00 at 13:00", "2027-01-01 10:00 at 10:00"));
}

TEST_F(CalendarTimerTest, AClockThatWasFarAheadDoesNotSilenceIt) {
  const auto timer = start();
  wall_ = utc("2099-01-01 12:00");
  poll(*timer);
  wall_ = utc("2027-01-01 12:00");
  pass(*timer, 24h);
  EXPECT_THAT(runs_, ElementsAre("2099-01-01 02:00 at 12:00", "2027-01-02 02:00 at 02:00"));
  EXPECT_THAT(log_.text(), HasSubstr("the clock has gone back from 2099-01-01T02:00:00Z"));
}

TEST_F(CalendarTimerTest, AFailureIsKeptAndTheRunIsNotRepeated) {
  const auto timer = start();
  wall_ += 14h;
  poll(*timer, [] { throw std::runtime_error{"bad \xff"}; });
  pass(*timer, 24h);
  EXPECT_EQ(runs_.size(), 2U);
  const TimerRecord record = start()->status().record;
  EXPECT_EQ(record.failure, "bad \xef\xbf\xbd");
  EXPECT_EQ(record.failed, utc("2027-01-02 02:00"));
}

TEST_F(CalendarTimerTest, OfTwoThatClaimAtOnceOneRuns) {
  const auto first = start();
  const auto second = start("0 2 * * *", "b");
  wall_ += 14h;
  store_->before_write = [&] { poll(*second); };
  poll(*first);
  EXPECT_EQ(runs_.size(), 1U);
  EXPECT_EQ(first->status().record.server, "b");
}

TEST_F(CalendarTimerTest, ALongRunHoldsBackTheOthers) {
  const auto first = start();
  const auto second = start("0 2 * * *", "b");
  wall_ += 14h;
  poll(*first, [&] {
    wall_ += 49h;
    pass(*second, 1min);
    EXPECT_TRUE(second->status().runs_elsewhere);
    EXPECT_EQ(runs_.size(), 1U);
  });
  poll(*second);
  EXPECT_THAT(runs_, ElementsAre("2027-01-02 02:00 at 02:00", "2027-01-04 02:00 at 03:01"));
}

TEST_F(CalendarTimerTest, AnInterruptedRunIsAFailureAndItsLateEndChangesNothing) {
  const auto first = start();
  const auto second = start("0 2 * * *", "b");
  wall_ += 14h;
  poll(*first, [&] {
    first->abandon();
    pass(*second, 4s);
    EXPECT_THAT(second->status().record.failure, IsEmpty());
    pass(*second, 1s);
    throw std::runtime_error{"too late"};
  });
  EXPECT_THAT(store_->read().record.failure, HasSubstr("the run due at 2027-01-02T02:00:00Z on a was interrupted"));
  wall_ += 24h;
  poll(*first);
  EXPECT_EQ(runs_.size(), 1U);
  poll(*second);
  EXPECT_EQ(runs_.size(), 2U);
}

TEST_F(CalendarTimerTest, AWriteWithoutAnAnswerNeitherLosesNorRepeatsARun) {
  const auto timer = start();
  for (std::function<void()>* moment : {&store_->before_write, &store_->after_write}) {
    runs_.clear();
    wall_ += 24h;
    *moment = fail_to_answer;  // of the claim
    poll(*timer);
    EXPECT_THAT(runs_, IsEmpty());
    EXPECT_EQ(timer->status().trouble, "no answer");
    poll(*timer, [&] { *moment = fail_to_answer; });  // of the end
    pass(*timer, 1min);
    EXPECT_EQ(runs_.size(), 1U);
    EXPECT_THAT(timer->status().trouble + store_->read().record.run + store_->read().record.failure, IsEmpty());
  }
}

TEST(TimerFilesTest, ReadsFormatOneAndRefusesANewerOne) {
  const reeve::testing::TempFolder folder;
  TimerFiles files{folder / "timers"};
  const auto store = files.open("shop", "nightly");
  ASSERT_TRUE(store->replace(store->read(), {.schedule = "every 1 s"}));
  EXPECT_FALSE(store->replace({}, {.schedule = "every 2 s"}));

  const auto file = folder / "timers/shop/nightly.json";
  write_file_atomically(file, R"({"format":1,"schedule":"@daily UTC","covered_until":7,"due":7,"began":8,"server":"a",)"
                              R"("run":"","failed":null,"failure":"","added_later":true})");
  EXPECT_EQ(store->read().record, (TimerRecord{"@daily UTC", from_stored(7), from_stored(7), from_stored(8), "a"}));

  write_file_atomically(file, R"({"format":1,"sched)");
  EXPECT_THAT([&] { store->read(); }, ThrowsMessage<std::runtime_error>(HasSubstr("nightly.json is damaged")));
  EXPECT_NO_THROW(TimerFiles::check(folder / "timers"));

  write_file_atomically(file, R"({"format":2})");
  EXPECT_THAT([&] { TimerFiles::check(folder / "timers"); }, ThrowsMessage<NewerTimerRecord>(HasSubstr("of format 2")));
}

}  // namespace
}  // namespace reeve::resources
