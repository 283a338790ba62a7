#include "server/support/throttle.hpp"

#include <chrono>

#include <gtest/gtest.h>

namespace reeve {
namespace {

using namespace std::chrono_literals;

TEST(Throttle, CountsItsIntervalFromTheLastTimeThatItAllowed) {
  Throttle throttle{10s};
  const TimePoint start{};
  EXPECT_TRUE(throttle.allows(start));
  EXPECT_FALSE(throttle.allows(start));
  EXPECT_FALSE(throttle.allows(start + 9s));
  EXPECT_TRUE(throttle.allows(start + 10s));
  EXPECT_TRUE(throttle.allows(start + 25s));
  EXPECT_FALSE(throttle.allows(start + 34s));
}

}  // namespace
}  // namespace reeve
