// Who is woken, and when the pool grows and shrinks, step by step.
#include "server/scheduler/wake_policy.hpp"

#include <deque>

#include <gtest/gtest.h>

namespace reeve::scheduler {
namespace {

using namespace std::chrono_literals;

class Waking : public testing::Test {
 protected:
  struct AnyTask final : Schedulable {};
  using Action = WorkerStep::Action;

  Waking() { pass(1h); }

  void pass(Duration span) { scheduler.advance(scheduler.now() + span); }

  void submit(int count = 1) {
    for (int i = 0; i < count; ++i) ASSERT_EQ(scheduler.admit(manager, tasks.emplace_back()), std::nullopt);
  }

  WorkerState& start_thread() {
    const Growth growth = policy.begin_growth().value();
    policy.end_growth(growth, std::nullopt);
    return workers.emplace_back(WorkerState{.is_wake_up = growth.is_wake_up});
  }

  /// Leaves that many idle, the last one on top.
  void start_idle_workers(std::size_t count) {
    scheduler.change(PoolSettings{.min_threads = count});
    while (workers.size() < count) ASSERT_EQ(step(start_thread()).action, Action::sleep);
  }

  WorkerStep step(WorkerState& worker) { return policy.next_step(worker, refused); }

  Scheduler scheduler{{.min_threads = 0}, 1000};
  WakePolicy policy{scheduler};
  WorkManagerState& manager = scheduler.add_work_manager("wm", {"shop"}, {});
  std::deque<AnyTask> tasks;
  std::deque<WorkerState> workers;
  Refusals refused;
};

TEST_F(Waking, OneWorkerIsWokenAtATimeAndTheLastToRestIsFirst) {
  start_idle_workers(3);
  EXPECT_EQ(policy.choose_worker_to_wake().worker, nullptr);
  submit(2);
  EXPECT_EQ(policy.choose_worker_to_wake().worker, &workers[2]);
  EXPECT_EQ(policy.choose_worker_to_wake().worker, nullptr);
  EXPECT_EQ(step(workers[2]).action, Action::run_task);
  EXPECT_EQ(policy.choose_worker_to_wake().worker, &workers[1]);
  EXPECT_EQ(step(workers[1]).action, Action::run_task);
  EXPECT_EQ(policy.choose_worker_to_wake().worker, nullptr);
}

TEST_F(Waking, WithNoIdleWorkerTheMonitorStartsAThreadWhichEndsAfterItsIdleTime) {
  EXPECT_EQ(policy.next_monitor_step().until, never);
  submit();
  EXPECT_EQ(policy.choose_worker_to_wake().worker, nullptr);
  EXPECT_TRUE(policy.should_wake_monitor());
  policy.begin_tick();
  ASSERT_EQ(policy.next_monitor_step().action, MonitorStep::Action::grow);

  WorkerState& worker = start_thread();
  scheduler.finish(*step(worker).run, {});
  EXPECT_EQ(step(worker).until, scheduler.now() + 60s);
  pass(60s);
  EXPECT_EQ(step(worker).action, Action::exit);
  EXPECT_EQ(policy.threads(), 0);
}

TEST_F(Waking, AThreadThatCannotBeStartedIsTriedAgainLater) {
  submit();
  policy.choose_worker_to_wake();
  policy.end_growth(policy.begin_growth().value(), Limit::thread_failure);
  policy.begin_tick();
  policy.choose_worker_to_wake();
  EXPECT_EQ(policy.next_monitor_step().action, MonitorStep::Action::sleep);

  pass(100ms);
  policy.begin_tick();
  ASSERT_EQ(policy.next_monitor_step().action, MonitorStep::Action::grow);
  EXPECT_EQ(step(start_thread()).action, Action::run_task);
}

TEST_F(Waking, ALeaseHolderRunsBriefTasksAloneAtFirstAndThenAsksForHelp) {
  start_idle_workers(2);
  WorkerState& holder = workers[1];
  submit();
  EXPECT_FALSE(policy.choose_worker_to_wake().may_lease);  // the component is not yet known to be brief
  scheduler.finish(*step(holder).run, {});
  step(holder);

  submit(5);
  ASSERT_TRUE(policy.choose_worker_to_wake().may_lease);
  holder.has_lease = true;
  for (int count = 0; count < 5; ++count) {
    const WorkerStep next = step(holder);
    EXPECT_EQ(next.defers_wake_up, count < 4);
    pass(50us);
    scheduler.finish(*next.run, {});
  }
  EXPECT_EQ(step(holder).action, Action::run_pass);
  scheduler.change(PoolSettings{.max_threads = 2});
  EXPECT_FALSE(policy.may_keep_lease(holder));
}

}  // namespace
}  // namespace reeve::scheduler
