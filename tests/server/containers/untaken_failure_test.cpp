#include "server/containers/work/untaken_failure.hpp"

#include <optional>

#include "tests/server/resources/fixtures.hpp"

namespace reeve::containers {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

class UntakenFailureTest : public ::testing::Test {
 protected:
  resources::ManualTime time_;
  threads::CapturedLog log_;
  std::optional<UntakenFailure> failure_{std::in_place, time_, log_.logger(), "no ink"};
};

TEST_F(UntakenFailureTest, IsLoggedOnceIfNobodyAsksInTime) {
  time_.advance(UntakenFailure::time_to_take / 2);
  EXPECT_THAT(log_.lines(), IsEmpty());
  time_.advance(UntakenFailure::time_to_take / 2);
  EXPECT_THAT(log_.lines(), ElementsAre(HasSubstr("no ink")));
  failure_.reset();
  EXPECT_EQ(log_.lines().size(), 1U);
}

TEST_F(UntakenFailureTest, IsLoggedWhenItsItemIsDropped) {
  failure_.reset();
  EXPECT_THAT(log_.lines(), ElementsAre(HasSubstr("no ink")));
}

TEST_F(UntakenFailureTest, IsNotLoggedOnceTaken) {
  failure_->note_taken();
  time_.advance(UntakenFailure::time_to_take);
  failure_.reset();
  EXPECT_THAT(log_.lines(), IsEmpty());
}

}  // namespace
}  // namespace reeve::containers
