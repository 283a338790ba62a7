#include "server/resources/data/lease_queue.hpp"

#include <list>
#include <random>

#include "tests/server/resources/data/fixtures.hpp"

namespace reeve::resources {
namespace {

class SharingConnections : public ::testing::Test {
 protected:
  using Request = LeaseQueue::Request;

  Request& ask(const TestApplication& application, int times = 1) {
    while (times-- > 0) queue.add(requests.emplace_back(Request{application.borrower(), now += 1ms}));
    return requests.back();
  }

  std::vector<Request*> grant_all() {
    std::vector<Request*> granted;
    while (Request* request = queue.grant_next()) granted.push_back(request);
    return granted;
  }

  LeaseQueue queue{"Orders"};
  std::list<Request> requests;
  TimePoint now;
  TestApplication bad{"bad"};
  TestApplication good{"good"};
};

TEST_F(SharingConnections, ALoneApplicationGetsEveryConnection) {
  ask(bad, 400);
  for (const std::size_t capacity : {1U, 2U, 10U, 15U, 100U}) {
    queue.set_capacity(capacity);
    grant_all();
    EXPECT_EQ(queue.granted(), capacity);
  }
}

TEST_F(SharingConnections, ANeighbourGetsTheNextConnectionThatIsReturned) {
  for (const std::size_t capacity : {1U, 5U, 15U}) {
    queue.set_capacity(capacity);
    ask(bad, 400);
    const auto held = grant_all();
    Request& neighbours = ask(good);
    if (queue.granted() == capacity) {
      EXPECT_EQ(queue.grant_next(), nullptr);
      queue.give_back(*held.front());
    }
    EXPECT_EQ(queue.grant_next(), &neighbours) << capacity;
    queue.give_back(neighbours);
  }
}

TEST_F(SharingConnections, OneIsKeptForANeighbourUntilItIsStopped) {
  queue.set_capacity(15);
  ask(good);
  queue.give_back(*grant_all().at(0));
  ask(bad, 400);
  EXPECT_EQ(grant_all().size(), 14U);
  const accounts::Statement statement = queue.statement();
  EXPECT_EQ(statement.resource.name, "data-source/Orders");
  EXPECT_EQ(statement.accounts.at(0).available, 1U);
  EXPECT_EQ(statement.accounts.at(1).available, 0U);
  EXPECT_EQ(queue.status(now).at(1).waiting, 386U);
  EXPECT_EQ(queue.status(now).at(1).longest_wait, 385ms);

  good.cancellation.request_stop();
  queue.close_unused_accounts();
  EXPECT_EQ(grant_all().size(), 1U);
  EXPECT_EQ(queue.statement().accounts.size(), 1U);
}

TEST_F(SharingConnections, TheLongestQueueGivesWay) {
  ask(bad);
  Request& neighbours = ask(good);
  EXPECT_EQ(queue.first_to_refuse(), &neighbours) << "between equals, the newcomer";
  Request& newest = ask(bad, 2);
  ask(good);
  EXPECT_EQ(queue.first_to_refuse(), &newest);
}

TEST_F(SharingConnections, NoSequencePassesTheCapacityOrLeavesAnEmptyHandedClientWaiting) {
  std::mt19937 random{1};
  const std::vector<TestApplication> applications{{"a"}, {"b"}, {"c"}, {"d"}};
  std::vector<Request*> held;
  for (const std::size_t capacity : {1U, 3U, 15U, 50U}) {
    queue.set_capacity(capacity);
    for (int step = 0; step < 2000; ++step) {
      if (random() % 2 == 0 || held.empty()) {
        ask(applications[std::min(random() % 4, random() % 4)]);
      } else {
        std::swap(held[random() % held.size()], held.back());
        queue.give_back(*held.back());
        held.pop_back();
      }
      for (Request* request : grant_all()) held.push_back(request);
      ASSERT_EQ(queue.granted(), held.size());
      ASSERT_LE(held.size(), capacity);
      for (const auto& client : queue.status(now)) {
        ASSERT_FALSE(client.waiting > 0 && client.held == 0 && held.size() < capacity);
      }
    }
  }
}

}  // namespace
}  // namespace reeve::resources
