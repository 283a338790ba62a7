#include "server/threads/self_tuning/monitor.hpp"

#include "server/threads/self_tuning/pool_core.hpp"
#include "tests/server/threads/self_tuning/fixture.hpp"

namespace reeve::threads {
namespace {

using Monitoring = PoolTest;

TEST_F(Monitoring, TicksOnlyWhileWorkWaits) {
  Executor& owner = manager("shop");
  LambdaJob holder{[this] { gate.pass(); }};
  LambdaJob queued;
  PoolCore core{{}, 2};
  const Monitor monitor{core, workers, factory, kernel.sensor(), {}};
  const auto sleeps_until = [&] { return SchedulerLock{core}.wake_policy().monitor_sleeps_until(); };
  {
    const SchedulerLock lock{core};
    const auto one = lock.scheduler().make_constraint(ConstraintKind::max_threads, "one", "", {1});
    auto& state = lock.scheduler().add_work_manager("wm", {"shop"}, {.max_threads = one}, &owner);
    EXPECT_EQ(lock.scheduler().admit(state, holder), std::nullopt);
    EXPECT_EQ(lock.scheduler().admit(state, queued), std::nullopt);
  }
  const TimePoint a_few_ticks_on = Clock::now() + std::chrono::milliseconds(30);
  EXPECT_TRUE(eventually([&] {
    const TimePoint next_tick = sleeps_until();
    return next_tick > a_few_ticks_on && next_tick != never;
  }));

  gate.open();
  EXPECT_TRUE(eventually([&] { return queued.ended() && sleeps_until() == never; }));
}

}  // namespace
}  // namespace reeve::threads
