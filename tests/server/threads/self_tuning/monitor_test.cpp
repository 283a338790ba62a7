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
  const auto sleeps_until = [&] {
    const Lock lock{core.mutex};
    return core.monitor_sleeps_until;
  };
  {
    const PoolCore::SchedulerLock lock{core};
    const auto one = core.scheduler.make_constraint(ConstraintKind::max_threads, "one", "", {1});
    scheduler::WorkManagerState& manager = core.scheduler.add_work_manager("wm", "shop", {.max_threads = one}, &owner);
    EXPECT_EQ(core.scheduler.admit(manager, holder), std::nullopt);
    EXPECT_EQ(core.scheduler.admit(manager, queued), std::nullopt);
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
