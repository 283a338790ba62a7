#include "server/http/budget.hpp"

#include <deque>
#include <random>

#include <gmock/gmock.h>

namespace reeve::http {
namespace {

constexpr std::size_t free_bytes = Charge::uncounted_bytes;

class Budgets : public testing::Test {
 protected:
  Charge& add() {
    return charges.emplace_back([this] { ++taken_back; });
  }

  /// Opens charges until one is refused, and returns how many it opened.
  std::size_t fill(const std::shared_ptr<Accounts>& accounts) {
    std::size_t opened = 0;
    while (!add().open(accounts, 0)) ++opened;
    charges.pop_back();
    return opened;
  }

  std::size_t used(Resource resource) { return budget->statements().at(static_cast<std::size_t>(resource)).used; }

  const std::shared_ptr<Budget> budget = std::make_shared<Budget>(
      Budget::Totals{.connections = 100, .request_bodies = 1000, .unsent_replies = 1000}, Logger{});
  const std::shared_ptr<Accounts> bad = budget->open({"bad", 1});
  const std::shared_ptr<Accounts> good = budget->open({"good", 1});
  std::size_t taken_back = 0;
  std::deque<Charge> charges;
};

TEST_F(Budgets, TheNewestWaitingRequestsOfTheLargestBorrowerGiveWay) {
  EXPECT_EQ(fill(bad), 90U);
  EXPECT_EQ(fill(good), 45U);
  EXPECT_EQ(taken_back, 45U);
  EXPECT_EQ(charges[44].taken_back(), std::nullopt);
  EXPECT_EQ(charges[45].taken_back(), Resource::connections);
  EXPECT_FALSE(charges[45].start());
}

TEST_F(Budgets, RequestsThatHaveStartedAreNeverTakenBack) {
  fill(bad);
  for (Charge& charge : charges) EXPECT_TRUE(charge.start());
  EXPECT_EQ(fill(good), 5U);
  EXPECT_EQ(taken_back, 0U);
}

TEST_F(Budgets, AStalledUploadGivesWayToANeighbours) {
  for (int count = 0; count < 3; ++count) {
    ASSERT_FALSE(add().open(bad, free_bytes + 300));
    ASSERT_TRUE(charges.back().hold_bytes(Resource::request_bodies, free_bytes + 300));
  }
  EXPECT_EQ(add().open(bad, free_bytes + 300), Resource::request_bodies);
  EXPECT_FALSE(add().open(bad, free_bytes));

  Charge& upload = add();
  EXPECT_FALSE(upload.open(good, free_bytes + 300));
  EXPECT_TRUE(upload.hold_bytes(Resource::request_bodies, free_bytes + 300));
  EXPECT_EQ(charges[2].taken_back(), Resource::request_bodies);
  EXPECT_EQ(taken_back, 1U);
}

TEST_F(Budgets, TheOldestUnsentReplyGivesWayToANeighbours) {
  for (int count = 0; count < 4; ++count) {
    ASSERT_FALSE(add().open(bad, 0));
    charges.back().start();
    EXPECT_EQ(charges.back().hold_bytes(Resource::unsent_replies, free_bytes + 300), count < 3);
  }
  ASSERT_FALSE(add().open(good, 0));
  EXPECT_TRUE(charges.back().hold_bytes(Resource::unsent_replies, free_bytes + 300));
  EXPECT_EQ(charges[0].taken_back(), Resource::unsent_replies);

  charges.back().shrink(Resource::unsent_replies, free_bytes + 10);
  EXPECT_EQ(used(Resource::unsent_replies), 610U);
}

TEST_F(Budgets, AChargeMovesToTheVersionThatWillServeIt) {
  Charge& charge = add();
  ASSERT_FALSE(charge.open(bad, 0));
  ASSERT_TRUE(charge.hold_bytes(Resource::request_bodies, free_bytes + 300));
  ASSERT_FALSE(charge.open(good, 0));
  const auto statements = budget->statements();
  EXPECT_EQ(statements[0].accounts[0].used + statements[1].accounts[0].used, 0U);
  EXPECT_EQ(statements[0].accounts[1].used, 1U);
  EXPECT_EQ(statements[1].accounts[1].used, 300U);
}

TEST_F(Budgets, OnlyOneBodyMayBeLargerThanTheTotal) {
  ASSERT_FALSE(add().open(bad, free_bytes + 5000));
  EXPECT_TRUE(charges[0].hold_bytes(Resource::request_bodies, free_bytes + 5000));
  charges[0].start();
  for (const auto& accounts : {bad, good}) {
    ASSERT_FALSE(add().open(accounts, 0));
    EXPECT_FALSE(charges.back().hold_bytes(Resource::request_bodies, free_bytes + 5000));
  }
  EXPECT_TRUE(charges.back().hold_bytes(Resource::request_bodies, free_bytes + 10));
}

TEST_F(Budgets, InARandomHistoryNoTotalIsPassedAndAllComesBack) {
  std::mt19937 random{1};
  std::vector<bool> is_open(150);
  while (charges.size() < is_open.size()) add();
  for (int step = 0; step < 20'000; ++step) {
    const std::size_t index = random() % charges.size();
    Charge& charge = charges[index];
    const std::size_t choice = random() % 10;
    if (!is_open[index]) {
      is_open[index] = !charge.open(random() % 4 == 0 ? good : bad, 0);
      if (!is_open[index]) charge.close();
    } else if (choice < 1) {
      charge.close();
      is_open[index] = false;
    } else if (choice < 6) {
      charge.hold_bytes(Resource::request_bodies, free_bytes + random() % 100);
    } else if (charge.start()) {
      charge.hold_bytes(Resource::unsent_replies, free_bytes + random() % 100);
    }
    for (const accounts::Statement& statement : budget->statements()) ASSERT_LE(statement.used, statement.total);
  }
  EXPECT_GT(taken_back, 100U);
  charges.clear();
  for (const accounts::Statement& statement : budget->statements()) EXPECT_EQ(statement.used, 0U);
}

}  // namespace
}  // namespace reeve::http
