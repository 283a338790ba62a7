#include "server/accounts/shared_resource.hpp"

#include <deque>
#include <list>
#include <numeric>
#include <random>

#include <gmock/gmock.h>

namespace reeve::accounts {
namespace {

using testing::ElementsAre;

const Description things{.name = "things", .unit = "things"};
constexpr auto anyone = [](const Account&) { return true; };

std::size_t take_all(Account& account) {
  while (account.try_take()) {
  }
  return account.used();
}

TEST(Accounts, LaterBorrowersGetLessDownToTheirFloor) {
  SharedResource resource{things, 1000};
  std::deque<Account> accounts;
  std::vector<std::size_t> taken;
  taken.reserve(5);
  for (int count = 0; count < 5; ++count) taken.push_back(take_all(accounts.emplace_back(resource, Owner{})));
  EXPECT_THAT(taken, ElementsAre(900, 50, 16, 2, 2));
}

TEST(Accounts, TheLargestBorrowerGivesWayUntilTheTwoAreLevel) {
  SharedResource resource{things, 1000};
  Account first{resource, {"first"}};
  Account second{resource, {"second"}};
  take_all(first);
  for (;;) {
    if (second.try_take()) continue;
    Account* larger = second.larger_borrower(1, anyone);
    if (larger == nullptr) break;
    larger->give_back();
  }
  EXPECT_NEAR(static_cast<double>(first.used()), 450, 1);
  EXPECT_NEAR(static_cast<double>(second.used()), 450, 1);
}

TEST(Accounts, OneThatHasNothingToGiveIsPassedOver) {
  SharedResource resource{things, 1000};
  Account running{resource, {"running"}};
  Account waiting{resource, {"waiting"}};
  const Account asking{resource, {"asking"}};
  take_all(running);
  take_all(waiting);
  EXPECT_EQ(asking.larger_borrower(1, anyone), &running);
  EXPECT_EQ(asking.larger_borrower(1, [&](const Account& other) { return &other != &running; }), &waiting);
  EXPECT_EQ(running.larger_borrower(1, anyone), nullptr);
}

TEST(Accounts, AVersionThatHasLeftServiceHandsOnItsFloor) {
  SharedResource resource{things, 20};  // two floors of 1
  Account first{resource, {"shop", 1}};
  const Account other{resource, {"other", 1}};
  const Account second{resource, {"shop", 2}};
  EXPECT_EQ(second.floor(), 0);
  first.give_up_floor();
  EXPECT_EQ(second.floor(), 1);
  EXPECT_EQ(other.floor(), 1);
}

TEST(Accounts, ALowerTotalTakesNothingBackAndGivesNothingMore) {
  SharedResource resource{things, 100};
  Account account{resource, {"shop", 3}};
  take_all(account);
  resource.set_total(50);
  EXPECT_FALSE(account.try_take());

  const Statement statement = resource.statement();
  EXPECT_EQ(statement.used, 90);
  EXPECT_EQ(statement.accounts.at(0).owner, (Owner{"shop", 3}));
  EXPECT_EQ(statement.accounts.at(0).available, 0);
  EXPECT_EQ(statement.accounts.at(0).refused, 2);
}

TEST(Accounts, ATotalWithoutLimitDoesNotOverflow) {
  SharedResource resource{things, SIZE_MAX};
  Account account{resource, {}};
  EXPECT_TRUE(account.try_take(SIZE_MAX / 10 * 9));
  EXPECT_FALSE(account.try_take(SIZE_MAX));
}

/// A random history, checked against amounts that the test keeps itself.
class History : public testing::TestWithParam<unsigned> {
 protected:
  struct User {
    explicit User(SharedResource& resource) : account(resource, {}) {}
    Account account;
    std::vector<std::size_t> held;
  };

  std::size_t below(std::size_t bound) { return std::uniform_int_distribution<std::size_t>{0, bound - 1}(random); }

  void step() {
    const std::size_t choice = below(100);
    if (users.empty() || (choice < 3 && users.size() < most_users)) {
      users.emplace_back(resource);
      return;
    }
    const auto user = std::next(users.begin(), static_cast<std::ptrdiff_t>(below(users.size())));
    if (choice < 4) {
      users.erase(user);
    } else if (choice < 80) {
      const std::size_t amount = below(4) == 0 ? user->account.available() : 1 + below(1 + total / 8);
      if (user->account.try_take(amount)) user->held.push_back(amount);
    } else if (!user->held.empty()) {
      user->account.give_back(user->held.back());
      user->held.pop_back();
    }
  }

  std::mt19937 random{GetParam()};
  const std::size_t total = std::size_t{1} + below(std::size_t{2} << below(30));
  const std::size_t most_users = std::clamp<std::size_t>(total / 20, 1, 20);  // as many as floors are kept for
  SharedResource resource{things, total};
  std::list<User> users;
};

TEST_P(History, TheTotalIsNeverPassedAndEveryFloorIsThere) {
  for (int count = 0; count < 2000; ++count) {
    step();
    std::size_t used = 0;
    std::size_t floors = 0;
    std::size_t unused_floors = 0;
    for (const User& user : users) {
      const std::size_t held = std::accumulate(user.held.begin(), user.held.end(), std::size_t{0});
      const std::size_t unused_floor = user.account.floor() - std::min(held, user.account.floor());
      ASSERT_EQ(user.account.used(), held);
      ASSERT_TRUE(user.account.may_take(unused_floor));
      ASSERT_TRUE(total < 10 || user.account.floor() > 0);
      used += held;
      floors += user.account.floor();
      unused_floors += unused_floor;
    }
    ASSERT_EQ(resource.used(), used);
    ASSERT_LE(used + unused_floors, total);
    ASSERT_LE(floors, total / 10);
  }
}

TEST_P(History, AllComesBackAndALoneBorrowerGetsNineTenths) {
  for (int count = 0; count < 2000; ++count) step();
  users.clear();
  EXPECT_EQ(resource.used(), 0);

  for (std::size_t idle = below(200); idle > 0; --idle) users.emplace_back(resource);
  Account lone{resource, {}};
  while (lone.available() > 0) lone.take(1 + below(lone.available()));
  EXPECT_GE(lone.used() * 10, total * 9);
  EXPECT_LE(lone.used(), total);
}

INSTANTIATE_TEST_SUITE_P(Seeds, History, testing::Range(0U, 25U));

}  // namespace
}  // namespace reeve::accounts
