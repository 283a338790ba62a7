// Requests that a data source bounds stay in the queue.
#include <deque>

#include <gtest/gtest.h>

#include "server/scheduler/scheduler.hpp"

namespace reeve::scheduler {
namespace {

using namespace std::chrono_literals;

/// So many CPUs that they never hold anything back, and 5 connections.
class LeaseBounds : public testing::Test {
 protected:
  struct Work final : Schedulable {};

  LeaseBounds() {
    source->connections = 5;
    source->longest_wait = 10s;
  }

  void submit(int count, const void* component = nullptr) {
    for (int index = 0; index < count; ++index) {
      Work& work = works.emplace_back();
      work.is_request = are_requests;
      work.component = component;
      ASSERT_FALSE(scheduler.admit(manager, work));
    }
  }

  std::vector<scheduler::Run*> start_all() {
    std::vector<scheduler::Run*> started;
    while (auto* run = scheduler.start({}, refused)) started.push_back(run);
    return started;
  }

  void pass(Duration span) {
    scheduler.advance(scheduler.now() + span);
    scheduler.observe({});
  }

  /// Runs requests one by one. Each holds a lease for `held`, if that is not zero.
  void teach(int count, Duration held, Duration other) {
    for (int index = 0; index < count; ++index) {
      submit(1);
      scheduler::Run& run = *start_all().at(0);
      if (held > 0s) run.leases = {.source = source, .held = held};
      scheduler.advance(scheduler.now() + held + other);
      scheduler.finish(run, Usage{});
    }
  }

  const std::shared_ptr<LeaseSource> source = std::make_shared<LeaseSource>("Db");
  Scheduler scheduler{{}, 1000};
  WorkManagerState& manager = scheduler.add_work_manager("wm", {"shop"}, {});
  std::deque<Work> works;
  Refusals refused;
  bool are_requests = true;
};

TEST_F(LeaseBounds, OnlyAsManyStartAsKeepTheConnectionsBusy) {
  teach(50, 20ms, 1900us);
  submit(100);
  EXPECT_EQ(start_all().size(), 6U);
  const Diagnosis why = scheduler.diagnose(manager);
  EXPECT_EQ(std::tuple(why.limit, why.constraint, why.in_use, why.allowed), std::tuple(Limit::data_source, "Db", 6, 5));

  submit(10, this);
  EXPECT_EQ(start_all().size(), 10U) << "another component goes on";
  source->connections = 10;
  EXPECT_EQ(start_all().size(), 6U);
}

TEST_F(LeaseBounds, NothingIsHeldUnlessNearlyEveryRequestTakesALease) {
  teach(50, 20ms, 0ms);
  teach(1, 0ms, 1ms);
  submit(100);
  EXPECT_EQ(start_all().size(), 100U);
}

TEST_F(LeaseBounds, WorkItemsAreNeverHeld) {
  are_requests = false;
  teach(50, 20ms, 0ms);
  submit(100);
  EXPECT_EQ(start_all().size(), 100U);
}

TEST_F(LeaseBounds, RequestsThatHangElsewhereStopCounting) {
  teach(50, 20ms, 0ms);
  submit(100);
  const auto running = start_all();
  ASSERT_EQ(running.size(), 5U);
  running[0]->leases.count_open(1);
  running[1]->leases.count_open(1);
  pass(50ms);
  EXPECT_EQ(start_all().size(), 0U);
  pass(50ms);
  EXPECT_EQ(start_all().size(), 3U);
}

TEST_F(LeaseBounds, TheReserveTimeoutEndsTheWaitInTheQueue) {
  teach(50, 20ms, 0ms);
  submit(5);
  for (scheduler::Run* run : start_all()) run->leases.count_open(1);
  submit(1);
  pass(9s);
  EXPECT_EQ(start_all().size(), 0U);
  pass(1s);
  EXPECT_TRUE(start_all().at(0)->has_used_up_lease_wait);
}

TEST_F(LeaseBounds, ABurstThatArrivesBeforeAnyHasStartedWaitsForOneTimeoutToo) {
  teach(50, 20ms, 0ms);
  submit(6);
  for (scheduler::Run* run : start_all()) run->leases.count_open(1);
  pass(10s);
  EXPECT_TRUE(start_all().at(0)->has_used_up_lease_wait);
}

TEST_F(LeaseBounds, AShortRequestThatWaitsForADatabaseServerIsNotBrief) {
  source->has_round_trips = true;
  teach(50, 50us, 10us);
  submit(1);
  EXPECT_EQ(scheduler.next_cost_class(), CostClass::blocks);
}

}  // namespace
}  // namespace reeve::scheduler
