#include "server/io/event_pool.hpp"

#include "server/io/event_alarm_clock.hpp"
#include "server/support/thread_name.hpp"
#include "tests/server/threads/fixtures.hpp"
#include "tests/server/threads/virtual_time.hpp"

namespace reeve::threads {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

void drain(io::EventLoop& loop) {
  Gate done;
  loop.post([&] { done.open(); });
  ASSERT_TRUE(done.wait());
}

TEST(EventPool, RunsWhatIsPostedOnEachLoopInTurn) {
  io::EventPool pool{{.size = 2}};
  std::vector<std::string> names;
  for (int count = 0; count < 3; ++count) {
    io::EventLoop& loop = pool.loop(count % pool.size());
    loop.post([&] {
      EXPECT_EQ(io::EventLoop::current(), &loop);
      names.emplace_back(this_thread_name);
    });
    drain(loop);
  }
  EXPECT_THAT(names, ElementsAre("event-1", "event-2", "event-1"));
}

TEST(EventPool, SurvivesAnEventThatThrows) {
  const CapturedLog log;
  io::EventPool pool{{.overstay = 1h}, log.logger()};
  pool.loop(0).post([] { throw std::runtime_error("broken"); });
  drain(pool.loop(0));
  EXPECT_THAT(log.lines(), ElementsAre("an event failed: broken"));
}

TEST(EventPool, LogsAnEventThatOverstaysAndMeasuresLag) {
  const CapturedLog log;
  io::EventPool pool{{.overstay = 1min}, log.logger()};
  io::EventLoop& loop = pool.loop(0);
  loop.post([&] { const io::EventLoop::Event event{loop, "parsing", Clock::now() - 2min}; });
  drain(loop);
  EXPECT_THAT(log.lines(), ElementsAre(HasSubstr("overstayed: parsing")));
  EXPECT_EQ(loop.status().overstays, 1U);
  EXPECT_GE(loop.status().longest_event, 2min);
  EXPECT_GT(loop.status().longest_lag, Duration::zero());
}

TEST(Alarm, RingsOnceInOrderOfTimeAndThenOfSetting) {
  VirtualAlarmClock clock;
  std::string rung;
  io::Alarm a{clock, [&] { rung += 'a'; }};
  io::Alarm b{clock, [&] { rung += 'b'; }};
  io::Alarm c{clock, [&] { rung += 'c'; }};
  io::Alarm cancelled{clock, [&] { rung += 'x'; }};
  a.set(TimePoint{1s});
  b.set(TimePoint{2s});
  c.set(TimePoint{2s});
  cancelled.set(TimePoint{2s});
  a.set(TimePoint{3s});
  cancelled.cancel();
  clock.advance(1s);
  EXPECT_EQ(rung, "");
  clock.advance(1h);
  EXPECT_EQ(rung, "bca");
  EXPECT_EQ(clock.next_ring(), never);
}

TEST(Alarm, OthersStillRingAfterACallbackHasThrown) {
  const CapturedLog log;
  io::EventPool pool{{.overstay = 1h}, log.logger()};
  io::EventAlarmClock clock{pool.loop(0)};
  Gate rung;
  io::Alarm broken{clock, [] { throw std::runtime_error("broken"); }};
  io::Alarm later{clock, [&] { rung.open(); }};
  broken.set(clock.now());
  later.set(clock.now() + 1ms);
  EXPECT_TRUE(rung.wait());
  EXPECT_THAT(log.lines(), ElementsAre("an event failed: broken"));
}

TEST(Alarm, MayBeDestroyedByItsOwnCallback) {
  VirtualAlarmClock clock;
  std::unique_ptr<io::Alarm> alarm;
  alarm = std::make_unique<io::Alarm>(clock, [&] { alarm.reset(); });
  alarm->set(clock.now());
  clock.advance(0s);
  EXPECT_EQ(alarm, nullptr);
}

TEST(Alarm, AnEarlierOneCutsTheEventThreadsSleepShort) {
  io::EventPool pool;
  io::EventAlarmClock clock{pool.loop(0)};
  Gate rung;
  io::Alarm distant{clock, [] { ADD_FAILURE(); }};
  io::Alarm near{clock, [&] {
                   EXPECT_EQ(io::EventLoop::current(), &pool.loop(0));
                   rung.open();
                 }};
  distant.set(clock.now() + 1h);
  near.set(clock.now() + 1ms);
  EXPECT_TRUE(rung.wait());
}

TEST(Alarm, CancelOutlastsARunningCallbackThatSetsItAgain) {
  io::EventPool pool;
  io::EventAlarmClock clock{pool.loop(0)};
  Gate ringing;
  Gate go_on;
  bool returned = false;
  io::Alarm alarm{clock, [&] {
                    alarm.set(clock.now() + 1h);
                    ringing.open();
                    go_on.wait();
                    alarm.set(clock.now() + 1h);
                    returned = true;
                  }};
  alarm.set(clock.now());
  ASSERT_TRUE(ringing.wait());
  const std::jthread releaser{[&] {
    EXPECT_TRUE(eventually([&] { return clock.pending() == 0; }));
    go_on.open();
  }};
  alarm.cancel();
  EXPECT_TRUE(returned);
  EXPECT_EQ(clock.pending(), 0U);
}

}  // namespace
}  // namespace reeve::threads
