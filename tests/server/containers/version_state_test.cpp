#include "server/containers/version_state.hpp"

#include <gtest/gtest.h>

namespace reeve::containers {
namespace {

TEST(VersionState, AnAnswerCountsOnlyOnceTheStartHasFinished) {
  VersionState state;
  state.note_answer();
  EXPECT_TRUE(state.is_starting());
  state.finish_start();
  EXPECT_FALSE(state.is_starting());
  EXPECT_FALSE(state.has_answered());
  state.note_answer();
  EXPECT_TRUE(state.has_answered());
}

TEST(VersionState, ACrashOrAForcedStopLeavesThePhaseAsItWas) {
  VersionState state;
  state.force();
  state.note_crash();
  EXPECT_TRUE(state.is_starting());
  EXPECT_TRUE(state.is_forced());
  EXPECT_TRUE(state.has_crashed());
}

}  // namespace
}  // namespace reeve::containers
