// How many threads run, and what a flood does to its neighbours, on the virtual clock with every default.
#include <algorithm>

#include <gtest/gtest.h>

#include "tests/server/scheduler/simulator.hpp"

namespace reeve::scheduler {
namespace {

using namespace std::chrono_literals;

/// An application with an empty handler, called flat out or 200 times a second.
class Neighbour : public testing::TestWithParam<bool> {
 protected:
  Traffic& add_quick(WorkManagerState* manager, const void* component = nullptr) {
    return machine.add(GetParam() ? Traffic{manager, 4, {}, 500us, component}
                                  : Traffic{manager, 1, {}, 5ms, component});
  }

  Simulator machine;
};

INSTANTIATE_TEST_SUITE_P(, Neighbour, testing::Bool(),
                         [](const auto& pace) { return pace.param ? "FlatOut" : "Paced"; });

TEST_P(Neighbour, StaysQuickBesideAFloodThatSleeps) {
  const Traffic& flood = machine.add({machine.application(), 1000, {.sleep = 100ms}});
  const Traffic& quick = add_quick(machine.application());
  machine.measure(500ms, 1s);
  EXPECT_LT(quick.p99_ms(), 5);
  EXPECT_GE(flood.response_ms.size(), 0.85 * 400 * 10);
}

TEST_P(Neighbour, StaysQuickBesideAFloodThatComputes) {
  machine.add({machine.application(), 1000, {.burn = 5ms}});
  const Traffic& quick = add_quick(machine.application());
  machine.measure(0s, 1s);
  EXPECT_LT(quick.p99_ms(), 10);
  EXPECT_LE(machine.most_busy, 8);
}

TEST_P(Neighbour, StaysQuickBesideAFloodOfLongComputations) {
  machine.add({machine.application(), 1000, {.burn = 200ms}});
  const Traffic& quick = add_quick(machine.application());
  machine.measure(0s, 3s);
  EXPECT_LT(quick.p99_ms(), 10);
  EXPECT_LE(machine.most_busy, 8);
}

TEST_P(Neighbour, StaysQuickBesideAFloodThatSleepsAndThenComputes) {
  const Traffic& flood = machine.add({machine.application(), 1000, {.sleep = 20ms, .burn = 5ms}});
  const Traffic& quick = add_quick(machine.application());
  machine.measure(1s, 2s);
  EXPECT_LT(quick.p99_ms(), 10);
  EXPECT_LE(machine.most_busy, 30);
  EXPECT_GE(flood.cpu_seconds, 0.85 * 2 * 2);
}

TEST_P(Neighbour, StaysQuickWhenAnEmptyHandlerSuddenlyHangs) {
  Traffic& flood = machine.add({machine.application(), 1000, {}, 100ms});
  const Traffic& quick = add_quick(machine.application());
  machine.run_for(300ms);
  flood.handler.sleep = 1h;
  machine.measure(0s, 1s);
  EXPECT_LT(quick.p99_ms(), 10);
  EXPECT_GE(quick.response_ms.size(), 150);
  EXPECT_EQ(flood.running, 360);
}

TEST_P(Neighbour, StaysQuickWhenAnEmptyHandlerSuddenlyComputes) {
  Traffic& flood = machine.add({machine.application(), 1000, {}, 100ms});
  const Traffic& quick = add_quick(machine.application());
  machine.run_for(300ms);
  flood.handler.burn = 20ms;
  machine.measure(0s, 1s);
  EXPECT_LT(quick.p99_ms(), 10);
  EXPECT_LE(machine.most_busy, 8);
}

TEST_P(Neighbour, StaysQuickBesideSlowRequestsToTheSameComponent) {
  WorkManagerState* shared = machine.application();
  const Traffic& quick = add_quick(shared);
  machine.run_for(200ms);
  const Traffic& slow = machine.add({shared, 64, {.sleep = 5s}});
  machine.measure(0s, GetParam() ? 1s : 11s);
  EXPECT_LT(quick.p99_ms(), 20);
  EXPECT_GE(slow.running, 60);
}

TEST_P(Neighbour, StaysQuickBesideABusyComponentOfTheSameWorkManager) {
  WorkManagerState* shared = machine.application();
  const int quick_component = 0;
  machine.add({shared, 100, {.burn = 20ms}});
  const Traffic& quick = add_quick(shared, &quick_component);
  machine.measure(0s, 1s);
  EXPECT_LT(quick.p99_ms(), 10);
}

TEST(Sizing, MeetsABurstOfBlockingRequestsFromCold) {
  Simulator machine;
  machine.add({machine.application(), 300, {.sleep = 100ms}});
  machine.run_for(500ms);
  EXPECT_EQ(machine.most_busy, 300);
}

TEST(Sizing, WorkThatBlocksIsNotStarvedByWorkThatComputes) {
  Simulator machine;
  machine.add({machine.application(), 1000, {.burn = 5ms}});
  const Traffic& sleepers = machine.add({machine.application(), 100, {.sleep = 50ms}});
  machine.measure(1s, 1s);
  EXPECT_GE(sleepers.response_ms.size(), 0.8 * 2000);
}

TEST(Sizing, EmptyHandlersGetOneThreadForEachCpuHoweverManyWorkManagersTheyHave) {
  for (const int work_managers : {1, 64}) {
    Simulator machine;
    for (int i = 0; i < work_managers; ++i) machine.add({machine.application(), 64 / work_managers});
    machine.measure(20ms, 20ms);
    EXPECT_EQ(machine.most_busy, 2);
  }
}

TEST(Sizing, StaysNearTheCpusWhenManyApplicationsCompute) {
  Simulator machine;
  for (int i = 0; i < 50; ++i) machine.add({machine.application(), 5, {.burn = 5ms}});
  machine.measure(0s, 1s);
  EXPECT_LE(machine.most_busy, 8);
}

TEST(Sizing, ApplicationsThatSpinForEverDoNotShutOthersOut) {
  Simulator machine;
  for (int i = 0; i < 10; ++i) machine.add({machine.application(), 5, {.burn = 1h}});
  const Traffic& other = machine.add({machine.application(), 1, {.burn = 2ms}, 100ms});
  machine.measure(11s, 2s);
  EXPECT_GE(other.response_ms.size(), 10);
}

TEST(Sizing, TasksThatSleepAndThenComputeForLongDoNotHoldUpANeighbour) {
  for (const int offenders : {1, 3}) {
    Simulator machine;
    const Traffic& computes = machine.add({machine.application(), 1, {.burn = 1ms}, 20ms});
    const Traffic& blocks = machine.add({machine.application(), 8, {.sleep = 50ms}});
    machine.run_for(500ms);
    for (int i = 0; i < offenders; ++i) machine.add({machine.application(), 24, {.sleep = 300ms, .burn = 7s}});
    machine.measure(0s, 6s);
    EXPECT_GE(machine.most_busy, 24 * offenders);
    EXPECT_LT(std::ranges::max(computes.response_ms), 200);
    EXPECT_LT(blocks.p99_ms(), 200);
  }
}

TEST(Sizing, WorkBehindManyHeldApplicationsIsStillFound) {
  Simulator machine;
  for (int i = 0; i < 30; ++i) machine.add({machine.application({machine.share(1000)}), 3, {.burn = 20ms}});
  const Traffic& sleepers = machine.add({machine.application({machine.share(1)}), 20, {.sleep = 50ms}});
  machine.measure(3s, 1s);
  EXPECT_GE(sleepers.response_ms.size(), 15);
}

}  // namespace
}  // namespace reeve::scheduler
