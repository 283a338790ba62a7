#include "server/resources/messaging/group_commit.hpp"

#include <thread>

#include "tests/server/resources/fixtures.hpp"

namespace reeve::resources {
namespace {

TEST(GroupCommitShares, LargeSendsToOneDestinationDoNotHoldUpAnother) {
  const TempFolder folder;
  sqlite::Database database{folder / "test.db", {"test store", 1, 1, "CREATE TABLE t (x)"}};
  std::string history;
  GroupCommit commits{database, [&](bool) { history += '|'; }};
  const auto write = [&](std::string_view destination, std::uint64_t bytes) {
    commits.run(sqlite::Durability::process_crash, [&] { history += destination; }, {destination, bytes});
  };
  constexpr std::uint64_t large = 16 << 20;

  std::vector<std::jthread> writers;
  const auto queue_the_others = [&] {
    for (const std::string_view destination : {"b", "b", "b", "g", "g"}) {
      writers.emplace_back(write, destination, destination == "b" ? large : 100);
      EXPECT_TRUE(eventually([&] { return commits.waiting() == writers.size(); }));
    }
  };
  commits.run(sqlite::Durability::process_crash, queue_the_others, {"b", large});
  writers.clear();
  EXPECT_EQ(history, "gg|b|b|b|");
}

}  // namespace
}  // namespace reeve::resources
