#include <atomic>
#include <future>
#include <latch>

#include "tests/server/threads/self_tuning/fixture.hpp"

namespace reeve::threads {
namespace {

using namespace std::chrono_literals;
using Outcome = WaitResult::Outcome;

class Waiting : public PoolTest {
 protected:
  void expect_all_nested_work_to_finish(WorkManager& outer, WorkManager& inner) {
    pool.change({.max_threads = 16});
    std::atomic<int> done = 0;
    for (int i = 0; i < 1000; ++i) {
      submit(outer, [&] {
        gate.pass();
        EXPECT_EQ(wait(submit(inner, [&] { ++done; })).outcome, Outcome::ended);
      });
    }
    EXPECT_TRUE(comes_to_run(outer, 15));
    gate.open();
    finish_all();
    EXPECT_EQ(done, 1000);
  }

  /// Two tasks, each holding a maximum of 1, wait for work under the other's.
  std::array<WaitResult, 2> wait_crosswise(std::array<TimePoint, 2> deadlines) {
    const std::array managers{&manager("a", {.max_threads = maximum(1, "A")}),
                              &manager("b", {.max_threads = maximum(1, "B")})};
    std::latch both_hold{2};
    std::array<WaitResult, 2> results;
    for (const std::size_t side : {0, 1}) {
      submit(
          *managers.at(side),
          [&, side] {
            both_hold.arrive_and_wait();
            results.at(side) = wait(submit(*managers.at(1 - side), [] {}, "inner"), deadlines.at(side));
          },
          "outer");
    }
    finish_all();
    return results;
  }
};

TEST_F(Waiting, ForAllOrAnyWithADeadlineAndSeveralWaiters) {
  WorkManager& shop = manager("shop");
  const std::array jobs{&submit(shop, [this] { gate.pass(); }), &submit(shop)};
  auto other_waiter = std::async(std::launch::async, [&] { return pool.wait(jobs, WaitFor::all).outcome; });
  EXPECT_EQ(pool.wait(jobs, WaitFor::any).outcome, Outcome::ended);
  EXPECT_EQ(pool.wait(jobs, WaitFor::all, Clock::now() + 2ms).outcome, Outcome::timed_out);
  gate.open();
  EXPECT_EQ(pool.wait(jobs, WaitFor::all).outcome, Outcome::ended);
  EXPECT_EQ(other_waiter.get(), Outcome::ended);
  EXPECT_EQ(pool.wait({}, WaitFor::any).outcome, Outcome::ended);
}

TEST_F(Waiting, AJobUsesItsWaitersSlotAndReportsItsOwnWorkManager) {
  const auto one = maximum(1);
  WorkManager& inner = manager("shop", {.max_threads = one}, "inner");
  std::vector<std::string> seen;
  const auto report = [&] {
    seen.push_back(Worker::current()->executor()->name());
    EXPECT_EQ(pool.status().constraints.at(0).in_use, 1);
  };
  EXPECT_TRUE(ends(submit(manager("shop", {.max_threads = one}, "outer"), [&] {
    const std::array jobs{&submit(inner, report), &submit(inner, [&] { wait(submit(inner, report)); })};
    EXPECT_EQ(pool.wait(jobs, WaitFor::all).outcome, Outcome::ended);
    report();
  })));
  EXPECT_EQ(seen, (std::vector<std::string>{"inner", "inner", "outer"}));
}

TEST_F(Waiting, AThousandWaitersFinishAtACeilingOfSixteen) {
  WorkManager& shop = manager("shop");
  expect_all_nested_work_to_finish(shop, shop);
}

TEST_F(Waiting, AThousandWaitersFinishWhenTheWorkGoesToAnotherApplication) {
  expect_all_nested_work_to_finish(manager("shop"), manager("billing"));
}

TEST_F(Waiting, AThousandWaitersFinishWhenTheWorkHasAMaximumOfOne) {
  expect_all_nested_work_to_finish(manager("shop"), manager("shop", {.max_threads = maximum(1)}));
}

TEST_F(Waiting, AWaiterRunsItsJobWhenTheCeilingBecomesTheObstacleLater) {
  const auto one = maximum(1);
  WorkManager& busy = manager("billing", {.max_threads = one});
  hold(busy, 1);
  ASSERT_TRUE(comes_to_run(busy, 1));
  Job& outer = submit(manager("shop"), [&] {
    const auto waiter = std::this_thread::get_id();
    wait(submit(busy, [=] { EXPECT_EQ(std::this_thread::get_id(), waiter); }));
  });
  ASSERT_TRUE(eventually([&] { return busy.counters().pending == 1; }));
  pool.change({.max_threads = 2});
  pool.change(one, {2});
  EXPECT_TRUE(ends(outer));
}

TEST_F(Waiting, ADaemonThreadRunsItsJobWhenThePoolIsFull) {
  pool.change({.max_threads = 1});
  WorkManager& shop = manager("shop");
  hold(shop, 1);
  ASSERT_TRUE(comes_to_run(shop, 1));
  Job& job = submit(shop);
  workers.spawn(factory, [&](Worker&) { wait(job); });
  EXPECT_TRUE(ends(job));
  EXPECT_TRUE(eventually([&] { return workers.size() == 1; }));
}

TEST_F(Waiting, ACycleFailsOneWaitAndIsNamed) {
  const auto results = wait_crosswise({never, never});
  const std::size_t failed = results[0].outcome == Outcome::deadlock ? 0 : 1;
  EXPECT_EQ(results.at(failed).outcome, Outcome::deadlock);
  EXPECT_EQ(results.at(1 - failed).outcome, Outcome::ended);
}

TEST_F(Waiting, InACycleTheWaitThatWouldTimeOutFirstFails) {
  const auto results = wait_crosswise({hang_guard(), never});
  EXPECT_EQ(
      results[0].cycle,
      "'outer' on a/wm waits for 'inner' on b/wm, which needs a slot of the maximum 'B' (1), held by 'outer' on "
      "b/wm, which waits for 'inner' on a/wm, which needs a slot of the maximum 'A' (1), held by 'outer' on a/wm");
  EXPECT_EQ(results[1].outcome, Outcome::ended);
}

TEST_F(Waiting, ACycleThroughARunningJobIsFound) {
  WorkManager& front = manager("shop", {.max_threads = maximum(1)});
  WorkManager& back = manager("billing");
  std::atomic<int> deadlocks = 0;
  const auto count = [&](const WaitResult& result) { deadlocks += result.outcome == Outcome::deadlock ? 1 : 0; };
  submit(front, [&] { count(wait(submit(back, [&] { count(wait(submit(front))); }))); });
  finish_all();
  EXPECT_EQ(deadlocks, 1);
}

TEST_F(Waiting, ThereIsNoCycleWhileAHolderCanStillFinishButALoweredLimitMakesOne) {
  for (const bool lowers : {false, true}) {
    const auto two = maximum(2);
    WorkManager& a = manager("a", {.max_threads = maximum(1)});
    WorkManager& b = manager("b", {.max_threads = two});
    Gate bystander_may_end;
    std::latch all_hold{3};
    std::atomic<int> deadlocks = 0;
    const auto wait_on = [&](WorkManager& target) {
      all_hold.arrive_and_wait();
      if (wait(submit(target)).outcome == Outcome::deadlock) ++deadlocks;
    };
    submit(b, [&] {
      all_hold.count_down();
      bystander_may_end.pass();
    });
    submit(a, [&] { wait_on(b); });
    submit(b, [&] { wait_on(a); });
    all_hold.wait();
    EXPECT_TRUE(eventually([&] { return pool.status().queued == 2 && pool.status().load == 0; }));
    if (lowers) {
      pool.change(two, {1});
      EXPECT_TRUE(eventually([&] { return deadlocks == 1; }));
    }
    bystander_may_end.open();
    finish_all();
    EXPECT_EQ(deadlocks, lowers ? 1 : 0);
  }
}

TEST_F(Waiting, AJobMayOwnItself) {
  auto job = std::make_shared<LambdaJob>([this] { gate.pass(); });
  const std::weak_ptr<Job> watch = job;
  ASSERT_EQ(job->submit_to(manager("shop"), job), std::nullopt);
  job.reset();
  EXPECT_FALSE(watch.expired());
  gate.open();
  EXPECT_TRUE(eventually([&] { return watch.expired(); }));
}

}  // namespace
}  // namespace reeve::threads
