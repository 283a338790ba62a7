#include "server/threads/timers/timer_manager.hpp"

#include "server/io/event_alarm_clock.hpp"
#include "server/threads/named/named_pool.hpp"
#include "tests/server/threads/fixtures.hpp"
#include "tests/server/threads/virtual_time.hpp"

namespace reeve::threads {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using TimerState = TimerManager::State;

class TimerTest : public testing::Test {
 protected:
  void TearDown() override {
    timers_.stop();
    jdk_timers_.stop();
    pass(0s);
    EXPECT_EQ(clock_.pending(), 0U);
  }

  void pass(Duration span) {
    clock_.advance(span);
    while (executor_->run_all()) clock_.advance(0s);
  }

  void pass_seconds(int seconds) {
    for (; seconds > 0; --seconds) pass(1s);
  }

  /// Notes the second at which each expiry begins.
  TimerListener listener(const std::function<void(Timer&)>& body = {}) {
    return {.expired =
                [this, body](Timer& timer) {
                  heard_.push_back(std::to_string(clock_.now().time_since_epoch() / 1s));
                  if (body) body(timer);
                },
            .cancelled = [this](Timer&) { heard_.emplace_back("cancelled"); },
            .stopped = [this](Timer&) { heard_.emplace_back("stopped"); }};
  }

  static constexpr TimerSchedule once_at_10{TimePoint{10s}};
  static constexpr TimerSchedule delay_of_10{TimePoint{10s}, 10s};
  static constexpr TimerSchedule rate_of_10{TimePoint{10s}, 10s, true};

  VirtualAlarmClock clock_;
  std::shared_ptr<ManualExecutor> executor_ = std::make_shared<ManualExecutor>();
  CapturedLog log_;
  std::vector<std::string> heard_;
  TimerManager timers_{clock_, executor_, log_.logger()};
  TimerManager jdk_timers_{clock_, executor_, log_.logger(), TimerRules::jdk};
};

TEST_F(TimerTest, AOneShotRunsOnceAndIsThenSpent) {
  const auto timer = timers_.schedule(once_at_10, listener([](Timer& self) { EXPECT_FALSE(self.cancel()); }));
  pass_seconds(30);
  EXPECT_FALSE(timer->cancel());
  EXPECT_EQ(timers_.size(), 0U);
  timers_.stop();
  pass(0s);
  EXPECT_THAT(heard_, ElementsAre("10"));
}

TEST_F(TimerTest, FixedDelayCountsFromTheEndOfARun) {
  timers_.schedule(delay_of_10, listener([&](Timer&) { clock_.advance(3s); }));
  pass_seconds(30);
  EXPECT_THAT(heard_, ElementsAre("10", "23", "36"));
}

TEST_F(TimerTest, FixedRateCollapsesMissedTicksAndReturnsToItsGrid) {
  const auto timer = timers_.schedule(rate_of_10, listener([&](Timer& self) {
                                        if (self.scheduled_time() != TimePoint{10s}) return;
                                        clock_.advance(35s);
                                        EXPECT_THAT(executor_->queue, IsEmpty()) << "it overlaps itself";
                                      }));
  pass_seconds(25);
  EXPECT_THAT(heard_, ElementsAre("10", "45", "50", "60"));
  EXPECT_EQ(timer->scheduled_time(), TimePoint{70s});
}

TEST_F(TimerTest, JdkRulesRunEveryMissedTick) {
  jdk_timers_.schedule(rate_of_10, listener());
  pass(35s);
  pass(5s);
  EXPECT_THAT(heard_, ElementsAre("35", "35", "35", "40"));
}

TEST_F(TimerTest, AThrowIsLoggedAndEndsTheRepetitionOnlyUnderJdkRules) {
  const auto fail = [](Timer&) { throw std::runtime_error("broken"); };
  timers_.schedule(rate_of_10, listener(fail));
  jdk_timers_.schedule({TimePoint{5s}, 10s, true}, listener(fail));
  pass_seconds(20);
  EXPECT_THAT(heard_, ElementsAre("5", "10", "20"));
  EXPECT_THAT(log_.lines(), testing::AllOf(testing::SizeIs(3), testing::Each("timer failed: broken")));
}

TEST_F(TimerTest, CancelTakesBackAQueuedRunAndItsListenerIsATask) {
  const auto timer = timers_.schedule(once_at_10, listener());
  clock_.advance(10s);
  EXPECT_TRUE(timer->cancel());
  EXPECT_FALSE(timer->cancel());
  EXPECT_THAT(executor_->queue, IsEmpty());
  clock_.advance(0s);
  EXPECT_THAT(heard_, IsEmpty());
  pass(1h);
  EXPECT_THAT(heard_, ElementsAre("cancelled"));
}

TEST_F(TimerTest, AListenerMayCancelItsOwnTimer) {
  timers_.schedule(rate_of_10, listener([](Timer& self) { EXPECT_TRUE(self.cancel()); }));
  pass_seconds(30);
  EXPECT_THAT(heard_, ElementsAre("10", "cancelled"));
}

TEST_F(TimerTest, SuspendDefersEvenAQueuedRunAndResumeFiresEachOverdueTimerOnce) {
  timers_.schedule(rate_of_10, listener());
  timers_.schedule({TimePoint{15s}}, listener());
  clock_.advance(10s);
  timers_.suspend();
  EXPECT_EQ(timers_.state(), TimerState::suspended);
  pass_seconds(25);
  EXPECT_THAT(heard_, IsEmpty());
  timers_.resume();
  pass(0s);
  pass(5s);
  EXPECT_THAT(heard_, ElementsAre("35", "35", "40"));
}

TEST_F(TimerTest, SuspendingAndStoppingLastWhileAListenerRuns) {
  timers_.schedule(rate_of_10, listener([&](Timer&) {
                     timers_.suspend();
                     EXPECT_EQ(timers_.state(), TimerState::suspending);
                     EXPECT_FALSE(timers_.wait_for_suspend(Clock::now()));
                     EXPECT_TRUE(timers_.stop());
                     clock_.advance(0s);
                     EXPECT_THAT(executor_->queue, IsEmpty()) << "the stop listener overlaps the expiry";
                     EXPECT_EQ(timers_.state(), TimerState::stopping);
                     EXPECT_FALSE(timers_.wait_for_stop(Clock::now()));
                   }));
  pass(10s);
  EXPECT_THAT(heard_, ElementsAre("10", "stopped"));
  EXPECT_EQ(timers_.state(), TimerState::stopped);
}

TEST_F(TimerTest, StopIsPermanentAndDestroysTheListeners) {
  const auto captured = std::make_shared<int>();
  const auto timer = timers_.schedule(rate_of_10, listener([captured](Timer&) {}));
  timers_.stop();
  pass(1h);
  EXPECT_TRUE(timers_.wait_for_stop(Clock::now()));
  EXPECT_THAT(heard_, ElementsAre("stopped"));
  EXPECT_EQ(captured.use_count(), 1);
  EXPECT_FALSE(timer->cancel());
  EXPECT_FALSE(timers_.stop());
  EXPECT_THROW(timers_.schedule(once_at_10, listener()), TimerManagerStopped);
  EXPECT_THROW(timers_.suspend(), TimerManagerStopped);
  EXPECT_THROW(timers_.resume(), TimerManagerStopped);
  EXPECT_THROW(timers_.wait_for_suspend(), TimerManagerStopped);
}

TEST_F(TimerTest, StopEndsEvenIfTheExecutorWasClosedFirst) {
  timers_.schedule(rate_of_10, listener());
  executor_->close();
  timers_.stop();
  pass(0s);
  EXPECT_TRUE(timers_.wait_for_stop(Clock::now()));
  EXPECT_THAT(log_.lines(), ElementsAre(HasSubstr("did not run")));
}

TEST_F(TimerTest, ARefusedRunIsLoggedOnceAndOfferedAgain) {
  timers_.schedule(once_at_10, listener());
  executor_->refusal = Refusal::capacity;
  pass_seconds(20);
  executor_->refusal.reset();
  pass_seconds(5);
  EXPECT_THAT(heard_, ElementsAre("21"));
  EXPECT_THAT(log_.lines(), ElementsAre(HasSubstr("capacity is in use")));
}

TEST_F(TimerTest, AFloodOfDueTimersDelaysAnotherManagersTimerByOneBatch) {
  for (int index = 0; index < 5000; ++index) timers_.schedule({TimePoint{1s}}, {.expired = [](Timer&) {}});
  jdk_timers_.schedule({TimePoint{2s}}, {.expired = [](Timer&) {}, .description = "neighbour"});
  clock_.advance(3s);
  const auto neighbour = std::ranges::find(executor_->queue, "neighbour", &Task::describe);
  EXPECT_LT(neighbour - executor_->queue.begin(), 100);
  pass(0s);
}

TEST_F(TimerTest, OnlyOneOfManyRefusedTimersIsSubmittedAgainUntilThereIsRoom) {
  int runs = 0;
  for (int index = 0; index < 5000; ++index) timers_.schedule({TimePoint{1s}}, {.expired = [&](Timer&) { ++runs; }});
  executor_->refusal = Refusal::shared_capacity;
  pass_seconds(5);
  EXPECT_EQ(executor_->submissions, 5);
  executor_->refusal.reset();
  pass(1s);
  EXPECT_EQ(runs, 5000);
}

TEST_F(TimerTest, AQueuedRunFollowsASwapOfExecutors) {
  timers_.schedule(once_at_10, listener());
  clock_.advance(10s);
  const auto old = std::exchange(executor_, std::make_shared<ManualExecutor>());
  timers_.set_executor(executor_);
  old->close();
  pass(0s);
  EXPECT_THAT(heard_, ElementsAre("10"));
  EXPECT_THAT(log_.lines(), IsEmpty());
}

TEST_F(TimerTest, RefusesBadArguments) {
  EXPECT_THROW(timers_.schedule({TimePoint{}, -1s}, listener()), std::invalid_argument);
  EXPECT_THROW(timers_.schedule(once_at_10, {}), std::invalid_argument);
}

TEST_F(TimerTest, AHundredThousandTimersEachRunOnce) {
  constexpr int count = 100'000;
  int runs = 0;
  for (int index = 0; index < count; ++index) {
    timers_.schedule({TimePoint{1ms * index}}, {.expired = [&runs](Timer&) { ++runs; }});
  }
  pass(1ms * (count / 2 - 1));
  EXPECT_EQ(runs, count / 2);
  pass(1h);
  EXPECT_EQ(runs, count);
}

TEST(ScheduledPool, EveryTimerEndsExactlyOnceWhenCancelAndStopRaceWithExpiry) {
  constexpr int count = 200;
  io::EventPool events;
  io::EventAlarmClock clock{events.loop(0)};
  Workers workers;  // ends before the clock, since a worker may be the last to let go of the timers
  NamedPool pool{workers, "scheduled", {.kind = PoolKind::scheduled, .max_threads = 3}};
  const auto executor = pool.open_executor({"shop"});
  std::atomic<int> runs{0};
  std::atomic<int> endings{0};
  {
    TimerManager timers{clock, executor, {}, TimerRules::jdk};
    std::vector<std::shared_ptr<Timer>> all;
    all.reserve(count);
    const auto end = [&](Timer&) { endings += Worker::current() != nullptr ? 1 : 0; };
    for (int index = 0; index < count; ++index) {
      all.push_back(timers.schedule({clock.now(), 100us}, {[&](Timer&) { ++runs; }, end, end}));
    }
    EXPECT_TRUE(eventually([&] { return runs > 5 * count; }));
    for (int index = 0; index < count; index += 2) EXPECT_TRUE(all[index]->cancel());
    timers.stop();
    ASSERT_TRUE(timers.wait_for_stop(hang_guard()));
    EXPECT_EQ(endings, count);
    EXPECT_EQ(executor->counters().pending + executor->counters().executing, 0U);
  }
}

}  // namespace
}  // namespace reeve::threads
