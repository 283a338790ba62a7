#include "server/deployment/lifecycle/holders.hpp"

#include <gmock/gmock.h>

namespace reeve::deployment {
namespace {

using ::testing::ElementsAre;

TEST(HoldersTest, AFewAreNamedOneByOne) {
  EXPECT_THAT(describe_holders(
                  {{"GET /a", "w", "t1", std::chrono::seconds{1}}, {"GET /a", "w", "t2", std::chrono::seconds{2}}}),
              ElementsAre("GET /a under 'w' on thread 't2' for 2 s", "GET /a under 'w' on thread 't1' for 1 s"));
}

TEST(HoldersTest, ManyAreSummedUp) {
  std::vector<Holder> holders(500, {"GET /stream", "w", "t", std::chrono::seconds{9}});
  holders.reserve(600);
  for (int number = 0; number < 100; ++number) holders.push_back({"GET /" + std::to_string(number), "w", "t", {}});
  const std::vector<std::string> lines = describe_holders(holders);
  ASSERT_EQ(lines.size(), 6);
  EXPECT_EQ(lines.front(), "GET /stream under 'w', 500 times, the oldest on thread 't' for 9 s");
  EXPECT_EQ(lines.back(), "and 96 more");
}

}  // namespace
}  // namespace reeve::deployment
