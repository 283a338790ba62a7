// How contested CPUs and threads are divided, on the virtual clock.
#include <gtest/gtest.h>

#include "tests/server/scheduler/simulator.hpp"

namespace reeve::scheduler {
namespace {

using namespace std::chrono_literals;

double percent(double part, double rest) { return 100 * part / (part + rest); }
double thread_percent(const Traffic& a, const Traffic& b) { return percent(a.thread_seconds, b.thread_seconds); }
double cpu_percent(const Traffic& a, const Traffic& b) { return percent(a.cpu_seconds, b.cpu_seconds); }

void expect_cpu_split(Handler high, Handler low, double least_use) {
  Simulator machine;
  const Traffic& a = machine.add({machine.application({machine.share(80)}), 50, high});
  const Traffic& b = machine.add({machine.application({machine.share(20)}), 50, low});
  machine.measure(1s, 5s);
  EXPECT_NEAR(cpu_percent(a, b), 80, 3);
  EXPECT_GE((a.cpu_seconds + b.cpu_seconds) / (2 * 5), least_use);
}

TEST(Shares, DivideTheCpusWhicheverSideHasTheLongerRequests) {
  expect_cpu_split({.burn = 2ms}, {.burn = 10ms}, 0.9);
  expect_cpu_split({.burn = 10ms}, {.burn = 2ms}, 0.9);
}

TEST(Shares, DivideTheCpusBetweenWorkThatSleepsFirstAndWorkThatOnlyComputes) {
  expect_cpu_split({.sleep = 20ms, .burn = 5ms}, {.burn = 5ms}, 0.85);
  expect_cpu_split({.burn = 5ms}, {.sleep = 20ms, .burn = 5ms}, 0.85);
}

/// The first side's part of the thread time behind one maximum, with the second's requests five times longer.
double split_behind_maximum(Simulator& machine, const RequestClassRef& first, const RequestClassRef& second,
                            const ConstraintRef& minimum = nullptr) {
  const auto maximum = machine.constraint(ConstraintKind::max_threads, 4);
  const Traffic& a = machine.add({machine.application({first, minimum, maximum}), 50, {.sleep = 10ms}});
  const Traffic& b = machine.add({machine.application({second, minimum, maximum}), 50, {.sleep = 50ms}});
  machine.measure(1s, 10s);
  return thread_percent(a, b);
}

TEST(Shares, AreRelative) {
  for (const int scale : {1, 5}) {
    Simulator machine;
    EXPECT_NEAR(split_behind_maximum(machine, machine.share(80 * scale), machine.share(20 * scale)), 80, 3);
  }
}

TEST(Shares, FirstComeFirstServedFailsTheSameCheck) {
  Simulator machine;
  const auto one_class = machine.share(50);  // within a class, requests start in order of arrival
  EXPECT_NEAR(split_behind_maximum(machine, one_class, one_class), percent(10, 50), 3);
}

TEST(Shares, HoldWhenAMinimumEqualsTheMaximum) {
  Simulator machine;
  const auto minimum = machine.constraint(ConstraintKind::min_threads, 4);
  EXPECT_NEAR(split_behind_maximum(machine, machine.share(80), machine.share(20), minimum), 80, 3);
}

TEST(Shares, DivideAMaximumAloneAndBesideABusyThirdApplication) {
  for (const int neighbours : {0, 4}) {
    Simulator machine;
    const auto maximum = machine.constraint(ConstraintKind::max_threads, 10);
    const Traffic& a = machine.add({machine.application({machine.share(80), {}, maximum}), 50, {.sleep = 5ms}});
    const Traffic& b = machine.add({machine.application({machine.share(20), {}, maximum}), 50, {.sleep = 50ms}});
    machine.add({machine.application(), neighbours, {}, 500us});
    machine.measure(500ms, 3s);
    EXPECT_NEAR(thread_percent(a, b), 80, 3);
    EXPECT_GE(a.thread_seconds + b.thread_seconds, 0.95 * 10 * 3);
  }
}

TEST(Shares, DivideTheWholePoolWhenBothFloodItWithSleeps) {
  Simulator machine;
  const Traffic& a = machine.add({machine.application({machine.share(80)}), 500, {.sleep = 100ms}});
  const Traffic& b = machine.add({machine.application({machine.share(20)}), 500, {.sleep = 100ms}});
  machine.measure(1s, 4s);
  EXPECT_NEAR(thread_percent(a, b), 80, 3);
}

TEST(Shares, OneClassCompetesSeparatelyUnderEachOfTwoMaxima) {
  Simulator machine;
  const auto both = machine.share(80);
  const auto left = machine.constraint(ConstraintKind::max_threads, 5);
  const auto right = machine.constraint(ConstraintKind::max_threads, 10);
  const Traffic& a = machine.add({machine.application({both, {}, left}), 30, {.sleep = 10ms}});
  const Traffic& b = machine.add({machine.application({machine.share(20), {}, left}), 30, {.sleep = 10ms}});
  const Traffic& c = machine.add({machine.application({both, {}, right}), 30, {.sleep = 10ms}});
  const Traffic& d = machine.add({machine.application({machine.share(240), {}, right}), 30, {.sleep = 10ms}});
  machine.measure(1s, 3s);
  EXPECT_NEAR(thread_percent(a, b), 80, 3);
  EXPECT_NEAR(thread_percent(c, d), 25, 3);
}

TEST(Shares, FollowALiveChange) {
  Simulator machine;
  const auto changed = machine.share(80);
  const Traffic& a = machine.add({machine.application({changed}), 20, {.burn = 5ms}});
  const Traffic& b = machine.add({machine.application({machine.share(20)}), 20, {.burn = 5ms}});
  machine.run_for(2s);
  machine.scheduler.change(changed, FairShare{5});
  machine.measure(0s, 3s);
  EXPECT_NEAR(cpu_percent(a, b), 20, 3);
}

TEST(Shares, CpuTimeThatAnApplicationUsesOutsideItsTasksCountsAgainstIt) {
  Simulator machine;
  const Traffic& a = machine.add({machine.application(), 20, {.burn = 5ms}});
  const Traffic& b = machine.add({machine.application(), 20, {.burn = 5ms}});
  for (int step = 0; step < 30; ++step) {
    machine.run_for(100ms);
    machine.scheduler.charge_cpu(a.manager->version->owner.application, 100ms);
  }
  EXPECT_NEAR(percent(a.cpu_seconds + 3, b.cpu_seconds), 50, 3);
}

TEST(Shares, IdlingEarnsNoCredit) {
  Simulator machine;
  const Traffic& early = machine.add({machine.application(), 20, {.burn = 20ms}});
  WorkManagerState* idle = machine.application();
  machine.run_for(20s);
  const Traffic& late = machine.add({idle, 20, {.burn = 20ms}});
  machine.measure(0s, 2s);
  EXPECT_NEAR(cpu_percent(early, late), 50, 3);
}

TEST(Shares, AHungApplicationGivesNewcomersNoHeadStart) {
  Simulator machine{2, {.max_threads = 40}};
  machine.add({machine.application({machine.share(1000)}), 100, {.sleep = 1h}});
  const Traffic& early = machine.add({machine.application(), 20, {.burn = 20ms}});
  machine.run_for(20s);
  const Traffic& late = machine.add({machine.application(), 20, {.burn = 20ms}});
  machine.measure(2s, 3s);
  EXPECT_NEAR(cpu_percent(early, late), 50, 3);
}

TEST(Goals, MeanResponsesAreInTheRatioOfTheGoals) {
  Simulator machine;
  const auto maximum = machine.constraint(ConstraintKind::max_threads, 4);
  const Traffic& a = machine.add({machine.application({machine.goal(2s), {}, maximum}), 100, {.sleep = 5ms}});
  const Traffic& b = machine.add({machine.application({machine.goal(5s), {}, maximum}), 100, {.sleep = 5ms}});
  machine.measure(2s, 5s);
  EXPECT_NEAR(a.mean_ms() / b.mean_ms(), 0.4, 0.04);
}

TEST(Goals, WaitsAreInTheRatioOfGoalLessThreadUse) {
  Simulator machine;
  const auto maximum = machine.constraint(ConstraintKind::max_threads, 4);
  const Traffic& a = machine.add({machine.application({machine.goal(200ms), {}, maximum}), 50, {.sleep = 150ms}});
  const Traffic& b = machine.add({machine.application({machine.goal(200ms), {}, maximum}), 50, {.sleep = 50ms}});
  machine.measure(30s, 60s);
  EXPECT_NEAR((a.mean_ms() - 150) / (b.mean_ms() - 50), 50.0 / 150, 0.033);
}

TEST(Goals, HoldAmongManyClasses) {
  Simulator machine;
  const auto maximum = machine.constraint(ConstraintKind::max_threads, 4);
  std::vector<const Traffic*> all;
  all.reserve(40);
  for (int i = 0; i < 40; ++i) {
    const auto goal = machine.goal(i % 2 == 0 ? 2s : 5s);
    all.push_back(&machine.add({machine.application({goal, {}, maximum}), 5, {.sleep = 5ms}}));
  }
  machine.measure(2s, 4s);
  for (std::size_t i = 0; i < all.size(); i += 2) EXPECT_NEAR(all[i]->mean_ms() / all[i + 1]->mean_ms(), 0.4, 0.04);
}

TEST(Goals, AGoalClassAndADefaultShareGetHalfEach) {
  Simulator machine;
  EXPECT_NEAR(split_behind_maximum(machine, machine.goal(100ms), machine.share(50)), 50, 5);
}

}  // namespace
}  // namespace reeve::scheduler
