#include "server/containers/gate.hpp"

#include <atomic>
#include <memory>
#include <thread>
#include <vector>

#include <gtest/gtest.h>

namespace reeve::containers {
namespace {

TEST(Gate, OnceClosedItRefusesNewCallsAndWaitsForTheOthers) {
  Gate gate;
  Gate::Pass first = gate.try_enter();
  ASSERT_TRUE(first);
  EXPECT_FALSE(gate.drain(Clock::now()));
  EXPECT_TRUE(gate.is_closed());
  EXPECT_FALSE(gate.try_enter());

  Gate::Pass nested = gate.enter();
  first.reset();
  EXPECT_FALSE(gate.drain(Clock::now()));
  nested.reset();
  EXPECT_TRUE(gate.drain(Clock::now()));
}

TEST(Gate, NoCallIsInsideOnceItHasDrainedAndItMayBeDestroyedAtOnce) {
  for (int round = 0; round < 100; ++round) {
    auto gate = std::make_unique<Gate>();
    std::atomic<int> finished{0};
    std::vector<std::jthread> callers(3);
    for (std::jthread& caller : callers) {
      caller = std::jthread{[&finished, pass = gate->try_enter()]() mutable {
        ++finished;
        pass.reset();
      }};
    }
    ASSERT_TRUE(gate->drain());
    gate.reset();
    ASSERT_EQ(finished, 3);
  }
}

}  // namespace
}  // namespace reeve::containers
