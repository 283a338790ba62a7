// How share-by divides thread time, on the simulator.
#include <memory>

#include <gtest/gtest.h>

#include "tests/server/scheduler/simulator.hpp"

namespace reeve::scheduler {
namespace {

using namespace std::chrono_literals;

class KeyShares : public testing::Test {
 protected:
  WorkManagerState* keyed(WorkManagerSettings settings = {}, std::size_t threads = 4) {
    if (!settings.max_threads) settings.max_threads = machine.constraint(ConstraintKind::max_threads, threads);
    if (!settings.share_by) settings.share_by = ShareBy{};
    return machine.application(settings);
  }

  Traffic& tenant(WorkManagerState* manager, const std::string& key, int connections, Duration sleep,
                  CallerRef caller = nullptr) {
    return machine.add({.manager = manager,
                        .connections = connections,
                        .handler = {.sleep = sleep},
                        .key = key,
                        .caller = std::move(caller)});
  }

  RequestClassRef gold_and_bronze() {
    return machine.scheduler.make_class(
        "", "", ContextClass{{{"", "gold", machine.share(80)}, {"", "everyone", machine.share(20)}}});
  }

  /// Of the thread time that `threads` threads have in the measured time.
  static double percent(const Traffic& traffic, int threads = 4) {
    return 100 * traffic.thread_seconds / to_seconds(measured) / threads;
  }
  void measure() { machine.measure(2s, measured); }

  static constexpr Duration measured = 30s;
  const CallerRef gold = std::make_shared<Caller>(Caller{"ada", {"gold"}});
  Simulator machine;
};

TEST_F(KeyShares, AreEqualWhateverTheConnectionsAndTheLengthOfRequests) {
  WorkManagerState* api = keyed();
  const Traffic& many = tenant(api, "many", 500, 50ms);
  const Traffic& quick = tenant(api, "quick", 8, 5ms);
  const Traffic& slow = tenant(api, "slow", 8, 200ms);
  measure();
  for (const Traffic* traffic : {&many, &quick, &slow}) EXPECT_NEAR(percent(*traffic), 100.0 / 3, 2);
}

TEST_F(KeyShares, ControlWithoutShareByTheMostConnectionsWin) {
  WorkManagerState* api = machine.application({.max_threads = machine.constraint(ConstraintKind::max_threads, 4)});
  const Traffic& many = tenant(api, "many", 500, 50ms);
  const Traffic& quick = tenant(api, "quick", 8, 5ms);
  tenant(api, "slow", 8, 200ms);
  measure();
  EXPECT_GT(percent(many), 90);
  EXPECT_LT(percent(quick), 1);
}

TEST_F(KeyShares, HoldAcrossComponentsAndWithoutAMaximum) {
  WorkManagerState* api = machine.application({.share_by = ShareBy{}});
  const int one = 0;
  const int other = 0;
  const Traffic& many =
      machine.add({.manager = api, .connections = 200, .handler = {.burn = 10ms}, .component = &one, .key = "a"});
  const Traffic& few =
      machine.add({.manager = api, .connections = 8, .handler = {.burn = 4ms}, .component = &other, .key = "b"});
  machine.measure(1s, 10s);
  EXPECT_NEAR(100 * few.thread_seconds / (few.thread_seconds + many.thread_seconds), 50, 2);
}

TEST_F(KeyShares, OneLongRequestAfterAnotherIsStillPaidFor) {
  WorkManagerState* api = keyed({}, 1);
  const Traffic& single = machine.add({.manager = api, .handler = {.sleep = 300ms}, .pause = 30ms, .key = "single"});
  tenant(api, "flood", 50, 10ms);
  measure();
  EXPECT_NEAR(percent(single, 1), 50, 2);
}

TEST_F(KeyShares, AContextClassWeightsEachKey) {
  WorkManagerState* api = keyed({.request_class = gold_and_bronze()});
  const Traffic& first_gold = tenant(api, "g1", 10, 20ms, gold);
  const Traffic& second_gold = tenant(api, "g2", 100, 50ms, gold);
  const Traffic& first_bronze = tenant(api, "b1", 100, 20ms);
  const Traffic& second_bronze = tenant(api, "b2", 10, 10ms);
  measure();
  for (const Traffic* traffic : {&first_gold, &second_gold}) EXPECT_NEAR(percent(*traffic), 40, 2);
  for (const Traffic* traffic : {&first_bronze, &second_bronze}) EXPECT_NEAR(percent(*traffic), 10, 2);
}

TEST_F(KeyShares, ManyKeysTakeNothingFromANeighbour) {
  const ConstraintRef four = machine.constraint(ConstraintKind::max_threads, 4);
  WorkManagerState* api = keyed({.request_class = gold_and_bronze(), .max_threads = four});
  tenant(api, "gold", 10, 20ms, gold);
  for (int key = 0; key < 50; ++key) tenant(api, std::to_string(key), 2, 20ms);
  const Traffic& neighbour =
      tenant(machine.application({.request_class = machine.share(100), .max_threads = four}), "", 10, 20ms);
  measure();
  EXPECT_NEAR(percent(neighbour), 50, 2);
}

TEST_F(KeyShares, AQuietKeyIsNeverRefusedAndWaitsForOneRequestAtMost) {
  WorkManagerState* api = keyed({.capacity = machine.constraint(ConstraintKind::capacity, 50)});
  const Traffic& noisy = tenant(api, "noisy", 60, 100ms);
  const Traffic& quiet = machine.add({.manager = api, .handler = {.sleep = 100ms}, .pause = 70ms, .key = "quiet"});
  machine.measure(1s, 10s);
  EXPECT_GT(noisy.refused, 0);
  EXPECT_EQ(quiet.refused, 0);
  EXPECT_LT(quiet.p99_ms(), 210);
}

TEST_F(KeyShares, AStreamOfNewKeysStarvesNoOldOneAndNoneOfItsOwn) {
  WorkManagerState* api = keyed();
  const Traffic& stream =
      machine.add({.manager = api, .connections = 19, .handler = {.sleep = 20ms}, .changes_key = true});
  const Traffic& old = tenant(api, "old", 10, 20ms);
  measure();
  EXPECT_GT(percent(old), 2);
  EXPECT_LT(stream.p99_ms(), 150);
}

TEST_F(KeyShares, MaxThreadsEachHoldsOnAnIdleServer) {
  WorkManagerState* api = keyed({.share_by = ShareBy{.max_threads_each = 3}}, 100);
  const Traffic& first = tenant(api, "a", 50, 50ms);
  const Traffic& second = tenant(api, "b", 50, 50ms);
  measure();
  EXPECT_EQ(machine.most_busy, 6);
  for (const Traffic* traffic : {&first, &second}) EXPECT_NEAR(percent(*traffic, 3), 100, 2);
}

}  // namespace
}  // namespace reeve::scheduler
