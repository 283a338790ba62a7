// Browsing, moving, purging, delays and expiry, tried on each message store.
#include <thread>

#include "tests/server/resources/cluster/stores_fixture.hpp"

namespace reeve::resources {
namespace {

class Repair : public Stores {
 protected:
  Listing browse(const std::string& queue, std::size_t limit = 100, Selection selection = {}) {
    Listing listing{.limit = limit};
    broker->browse(queue, selection, listing);
    return listing;
  }

  /// Each message as BODY#DELIVERIES.
  std::vector<std::string> contents(const std::string& queue) {
    std::vector<std::string> labels;
    for (const BrowsedMessage& each : browse(queue).messages) labels.push_back(label({each.message}));
    return labels;
  }

  Removal remove(const std::string& queue, const Disposal& disposal, Selection selection = {}) {
    Removal removal;
    broker->remove(queue, selection, disposal, removal);
    return removal;
  }

  const Disposal back{.is_move = true};
  const Disposal to_errors{.is_move = true, .to = "Errors"};
  const Disposal purge;
};

TEST_P(Repair, ABrowseShowsEachStateInTheOrderOfDeliveryAndConsumesNothing) {
  send("Orders", {"failed", "handled", "done"});
  const std::string id = broker->send("Orders", {{"a\0b", 3}, {{"two words", "\n"}}});
  const Reader reader = read("Orders");
  reader->reject(next(reader), {"no good", 1h});
  next(reader);
  handle(reader);
  EXPECT_TRUE(backlog_becomes("Orders", 1, 1, 1));

  const Listing listing = browse("Orders");
  ASSERT_EQ(listing.messages.size(), 3U);
  EXPECT_FALSE(listing.has_more);
  EXPECT_EQ(label({listing.messages[0].message}), "handled#1");
  EXPECT_EQ(listing.messages[0].state, MessageState::in_flight);
  EXPECT_EQ(listing.messages[1].message.id, id);
  EXPECT_EQ(listing.messages[1].message.body, std::string("a\0b", 3));
  EXPECT_EQ(listing.messages[1].message.properties, (MessageProperties{{"two words", "\n"}}));
  EXPECT_EQ(label({listing.messages[2].message}), "failed#1");
  EXPECT_EQ(listing.messages[2].last_failure, "no good");
  EXPECT_GT(listing.messages[2].due, wall_now() + 59min);

  EXPECT_TRUE(browse("Orders", 2).has_more);
  EXPECT_EQ(browse("Orders", 1, Selection{{id}}).messages.at(0).message.id, id);
  EXPECT_EQ(next(reader).message.delivery_count, 1U);
  EXPECT_THAT(error_of([&] { browse("News"); }), HasSubstr("News is a topic"));
}

TEST_P(Repair, ADeadLetterGoesBackAsItWasSentAndCanFailAgain) {
  orders.redelivery_limit = 1;
  orders.error_destination = "Errors";
  reload();
  const std::string id = broker->send("Orders", {"bad", {{"colour", "red"}}});
  const Reader reader = read("Orders");
  for (int round = 0; round < 2; ++round) {
    EXPECT_EQ(fail(reader), "bad#1");
    EXPECT_EQ(fail(reader), "bad#2");
    EXPECT_EQ(browse("Errors").messages.at(0).earlier_deliveries, 2U);
    EXPECT_EQ(remove("Errors", back, Selection{{id}}).removed, 1U);
    EXPECT_THAT(contents("Errors"), IsEmpty());
  }
  const Message again = next(reader).message;
  EXPECT_EQ(again.id, id);
  EXPECT_EQ(again.properties, (MessageProperties{{"colour", "red"}}));
}

TEST_P(Repair, ADeadLetterOfATopicGoesBackOnlyToItsSubscription) {
  news.redelivery_limit = 0;
  news.error_destination = "Errors";
  reload();
  const Reader failing = read("News", "shop/failing", true);
  const Reader healthy = read("News", "shop/healthy", true);
  send("News", {"a"});
  fail(failing);
  handle(healthy);
  remove("Errors", back);
  send("News", {"b"});
  EXPECT_EQ(handle(failing), "a#1");
  EXPECT_EQ(handle(healthy), "b#1");
}

TEST_P(Repair, AMoveKeepsTheOrderOverManyBatchesAndStopsAtAQuota) {
  errors.max_messages = 590;
  reload();
  std::vector<OutgoingMessage> batch(600);
  for (std::size_t i = 0; i < batch.size(); ++i) batch[i].body = std::to_string(i);
  broker->send("Orders", batch);
  Selection all;
  Removal removal;
  EXPECT_THAT(error_of([&] { broker->remove("Orders", all, to_errors, removal); }), HasSubstr("Errors is full"));
  EXPECT_EQ(removal.removed, 590U);
  errors.max_messages.reset();
  restart();
  EXPECT_EQ(remove("Orders", to_errors).removed, 10U);
  const Listing moved = browse("Errors", 1000);
  ASSERT_EQ(moved.messages.size(), batch.size());
  for (std::size_t i = 0; i < batch.size(); ++i) ASSERT_EQ(moved.messages[i].message.body, batch[i].body);
  EXPECT_EQ(remove("Errors", purge).removed, 600U);
  EXPECT_TRUE(backlog_becomes("Errors", 0, 0, 0));
}

TEST_P(Repair, AMoveThatWouldLoseAMessageIsRefused) {
  send("Orders", {"a"});
  EXPECT_THAT(error_of([&] { remove("Orders", back); }), HasSubstr("has not failed in another destination"));
  EXPECT_THAT(error_of([&] { remove("Orders", {true, "News"}); }), HasSubstr("News has no subscription"));
  EXPECT_THAT(error_of([&] { remove("Orders", {true, "Orders"}); }), HasSubstr("in Orders already"));
  EXPECT_THAT(error_of([&] { remove("Orders", {true, "Nowhere"}); }), HasSubstr("no queue or topic Nowhere"));
  EXPECT_THAT(contents("Orders"), ElementsAre("a#0"));
}

TEST_P(Repair, AMessageInFlightIsLeftAndOnlyASendersDelayIsKept) {
  send("Orders", {"handled", "failed"});
  broker->send("Orders", {.body = "later", .delay = 1h});
  const Reader reader = read("Orders");
  const Delivery handled = next(reader);
  reader->reject(next(reader), {"no good", 1min});
  const Removal removal = remove("Orders", to_errors);
  EXPECT_EQ(removal.removed, 2U);
  EXPECT_EQ(removal.in_flight, 1U);
  EXPECT_EQ(remove("Orders", purge).in_flight, 1U);
  EXPECT_TRUE(backlog_becomes("Orders", 0, 1, 0));
  EXPECT_EQ(handle(read("Errors")), "failed#1");
  EXPECT_EQ(browse("Errors").messages.at(0).state, MessageState::delayed);
}

TEST_P(Repair, APurgedDelayHoldsUpNoLaterRedelivery) {
  send("Orders", {"purged"});
  const Reader reader = read("Orders");
  reader->reject(next(reader), {"no good", 1h});
  EXPECT_EQ(remove("Orders", purge).removed, 1U);
  send("Orders", {"later"});
  reader->reject(next(reader), {"no good", 50ms});
  EXPECT_EQ(handle(reader), "later#2");
  EXPECT_TRUE(eventually([&] { return !status_of("Orders").next_redelivery; }));
}

TEST_P(Repair, AnIdIsFoundBehindAGapInAQueueThatHasLeftTheConfiguration) {
  const std::vector<std::string> ids = broker->send("Orders", std::vector<OutgoingMessage>(300, {"x"}));
  EXPECT_EQ(remove("Orders", purge, Selection{{ids.begin() + 1, ids.end() - 1}}).removed, 298U);
  broker->configure({errors});
  Selection selection{{ids.back(), "ID:none"}};
  Removal removal;
  broker->remove("Orders", selection, to_errors, removal);
  EXPECT_THAT(selection.missing(), ElementsAre("ID:none"));
  EXPECT_EQ(browse("Errors").messages.at(0).message.id, ids.back());
  EXPECT_THAT(contents("Orders"), ElementsAre("x#0"));
}

TEST_P(Repair, ADelayedSendComesLateAsAFirstDeliveryWithItsWholeLimit) {
  orders.redelivery_limit = 1;
  reload();
  const WallTime before = wall_now();
  broker->send("Orders", {.body = "later", .delay = 300ms});
  const Reader reader = read("Orders");
  const Delivery first = next(reader);
  EXPECT_GE(wall_now() - before, 300ms);
  EXPECT_EQ(label(first), "later#1");
  EXPECT_FALSE(first.crashes.is_suspect());
  reader->reject(first, {"no good"});
  EXPECT_EQ(fail(reader), "later#2");
  EXPECT_EQ(status_of("Orders").redelivered, 1U);
  EXPECT_EQ(status_of("Orders").dead, 1U);
}

TEST_P(Repair, ExpiredMessagesAreRedirectedByAReaderOrASweep) {
  orders.time_to_live = 1ms;
  orders.expiration_policy = ExpirationPolicy::redirect;
  orders.error_destination = "Errors";
  reload();
  const Reader reader = read("Orders");
  send("Orders", {"taken", "swept"});
  orders.time_to_live = 1h;
  reload();
  send("Orders", {"fresh"});
  std::this_thread::sleep_for(3ms);
  EXPECT_FALSE(reader->take("shop"));
  EXPECT_TRUE(eventually([&] {
    store->expire();
    return status_of("Orders").expired == 2;
  }));
  EXPECT_THAT(contents("Errors"), ElementsAre("taken#0", "swept#0"));
  EXPECT_EQ(browse("Errors").messages.at(1).message.properties.at("reeve.failure"), "its time to live passed");
  EXPECT_EQ(remove("Errors", back).removed, 2U);
  for (const char* expected : {"fresh#1", "taken#1", "swept#1"}) EXPECT_EQ(handle(reader), expected);
}

INSTANTIATE_TEST_SUITE_P(Both, Repair, ::testing::Values(Kept::embedded, Kept::jetstream),
                         [](const auto& each) { return each.param == Kept::embedded ? "Embedded" : "JetStream"; });

}  // namespace
}  // namespace reeve::resources
