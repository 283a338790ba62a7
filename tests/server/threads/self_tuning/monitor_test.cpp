#include "server/threads/self_tuning/monitor.hpp"

#include "server/threads/self_tuning/crew.hpp"
#include "tests/server/threads/self_tuning/fixture.hpp"

namespace reeve::threads {
namespace {

using Monitoring = PoolTest;

TEST_F(Monitoring, TicksOnlyWhileWorkWaits) {
  Executor& owner = manager("shop");
  LambdaJob holder{[this] { gate.pass(); }};
  LambdaJob queued;
  Crew crew{{}, 2};
  const Monitor monitor{crew, workers, factory, kernel.sensor(), {}};
  const auto sleeps_until = [&] {
    const Lock lock{crew.mutex};
    return crew.monitor_sleeps_until;
  };
  {
    const Crew::Turn turn{crew};
    const auto one = crew.scheduler.make_constraint(ConstraintKind::max_threads, "one", "", {1});
    scheduler::Queue& queue = crew.scheduler.add_queue("wm", "shop", {.max_threads = one}, &owner);
    EXPECT_EQ(crew.scheduler.admit(queue, holder), std::nullopt);
    EXPECT_EQ(crew.scheduler.admit(queue, queued), std::nullopt);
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
