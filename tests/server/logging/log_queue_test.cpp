#include "server/logging/log_queue.hpp"

#include <memory>
#include <string>

#include <gmock/gmock.h>

namespace reeve {
namespace {

using testing::ElementsAre;
using testing::Key;

class LogQueueTest : public testing::Test {
 protected:
  static accounts::OwnerRef owner(const std::string& name) {
    return std::make_shared<const accounts::Owner>(accounts::Owner{name, 1});
  }

  bool push(const accounts::OwnerRef& owner, std::string text, LogQueueing queueing = {}) {
    LogLine line{{}, std::move(text), queueing};
    return queue_.try_push(owner, line);
  }

  /// Returns the number of lines that were taken.
  std::size_t flood(const accounts::OwnerRef& owner, LogQueueing queueing = {}) {
    std::size_t lines = 0;
    while (push(owner, std::string(4000, 'x'), queueing)) ++lines;
    return lines;
  }

  static constexpr std::size_t total = 1'000'000;
  LogQueue queue_{total};
  const accounts::OwnerRef bad_ = owner("bad");
  const accounts::OwnerRef good_ = owner("good");
};

TEST_F(LogQueueTest, ALoneApplicationMayFillNineTenths) { EXPECT_EQ(flood(bad_), 225U); }

TEST_F(LogQueueTest, AFloodGivesWayToANeighbourAndOnlyItsLinesAreDropped) {
  flood(bad_);
  for (int line = 0; line < 1000; ++line) {
    ASSERT_TRUE(push(good_, "important")) << line;
    flood(bad_);
    ASSERT_LE(queue_.statement().used, total);
  }
  LogQueue::Contents contents = queue_.take_all();
  EXPECT_THAT(contents.dropped, ElementsAre(Key("bad")));
  EXPECT_EQ(std::ranges::count(contents.merge(), "important", &LogLine::text), 1000);
  EXPECT_TRUE(queue_.empty());
}

TEST_F(LogQueueTest, TheLengthOfABlockingHandlerCountsEachApplicationApart) {
  const LogQueueing blocking{3, LogOverflow::block};
  EXPECT_EQ(flood(bad_, blocking), 3U);
  EXPECT_EQ(flood(good_, blocking), 3U);
}

TEST_F(LogQueueTest, LinesOfABlockingHandlerAreNeverDroppedAndLeaveRoomForOthers) {
  const std::size_t blocked = flood(bad_, {65'536, LogOverflow::block});
  const std::size_t others = flood(good_);
  EXPECT_GT(others, 0U);
  EXPECT_EQ(queue_.take_all().merge().size(), blocked + others);
}

TEST_F(LogQueueTest, LinesKeepTheirOrderAcrossApplications) {
  push(good_, "a");
  push(bad_, "b");
  push(nullptr, "c");
  push(good_, "d");
  std::string all;
  for (const LogLine& line : queue_.take_all().merge()) all += line.text;
  EXPECT_EQ(all, "abcd");
}

TEST_F(LogQueueTest, AnAccountIsClosedOnceItsOwnerIsGoneAndItsLinesAreTaken) {
  push(owner("undeployed"), "last words");
  push(good_, "still here");
  EXPECT_EQ(queue_.statement().accounts.size(), 2U);
  EXPECT_EQ(queue_.take_all().merge().size(), 2U);
  ASSERT_EQ(queue_.statement().accounts.size(), 1U);
  EXPECT_EQ(queue_.statement().accounts[0].owner, *good_);
}

}  // namespace
}  // namespace reeve
