// Delays and expiry in the embedded store, on a virtual clock.
#include "tests/server/resources/messaging/messaging_fixture.hpp"

namespace reeve::resources {
namespace {

class MessageTiming : public Messaging {
 protected:
  /// The next delivery comes after exactly this long.
  void expect_after(Duration wait, const std::string& delivery) {
    EXPECT_THAT(drain(wait - 1ms), IsEmpty());
    EXPECT_THAT(drain(1ms), ElementsAre(delivery));
  }
};

TEST_F(MessageTiming, ARedeliveryDelayDoublesUpToItsMaximum) {
  orders.redelivery_delay = 1s;
  orders.max_redelivery_delay = 5s;
  reload();
  send("Orders", {"bad"});
  const auto consumer = broker->attach(consumer_of("Orders"));
  EXPECT_THAT(drain(), ElementsAre("bad#1"));
  int count = 1;
  for (const auto wait : {1s, 2s, 4s, 5s, 5s}) expect_after(wait, fmt::format("bad#{}", ++count));
}

TEST_F(MessageTiming, WithoutADelayAMessageThatAlwaysFailsSlowsDownAndIsOvertaken) {
  limit = 2;
  send("Orders", {"bad", "good"});
  const auto consumer = broker->attach(consumer_of("Orders"));
  EXPECT_THAT(drain(), ElementsAre("bad#1", "bad#2", "bad#3", "good#1"));
  int count = 3;
  for (Duration wait = 100ms; count < 80; wait = std::min<Duration>(2 * wait, 30s))
    expect_after(wait, fmt::format("bad#{}", ++count));
}

TEST_F(MessageTiming, WithoutADelayAConsumerOfOneAtATimeSlowsDownAndKeepsTheOrder) {
  orders.redelivery_limit = 4;
  reload();
  send("Orders", {"bad", "good"});
  const auto consumer = broker->attach(consumer_of("Orders"));
  EXPECT_THAT(drain(), ElementsAre("bad#1", "bad#2", "bad#3"));
  EXPECT_TRUE(consumer.status().is_backing_off);
  expect_after(100ms, "bad#4");
  EXPECT_THAT(drain(200ms), ElementsAre("bad#5", "good#1"));
}

TEST_F(MessageTiming, AConsumerOfOneAtATimeNeverWaitsLongerThanHalfAMinute) {
  orders.max_redelivery_delay = 1h;
  reload();
  send("Orders", {"bad"});
  const auto consumer = broker->attach(consumer_of("Orders"));
  EXPECT_THAT(drain(), ElementsAre("bad#1", "bad#2", "bad#3"));
  int count = 3;
  for (Duration wait = 100ms; count < 16; wait = std::min<Duration>(2 * wait, 30s))
    expect_after(wait, fmt::format("bad#{}", ++count));
}

TEST_F(MessageTiming, AMoveKeepsTheOrderOfDelayedMessagesThatAreDue) {
  broker->send("Orders", {.body = "first", .delay = 1s});
  drain(2s);
  send("Orders", {"second"});
  Selection all;
  Removal removal;
  broker->remove("Orders", all, {.is_move = true, .to = "Errors"}, removal);
  const auto consumer = broker->attach(consumer_of("Errors"));
  EXPECT_THAT(drain(), ElementsAre("first#1", "second#1"));
}

TEST_F(MessageTiming, ASendersDelayOutlastsARestartAndATimeToDeliverOverridesIt) {
  broker->send("Orders", {.body = "asked", .delay = 10s});
  orders.time_to_deliver = 3s;
  restart();
  broker->send("Orders", {.body = "overridden", .delay = 1h});
  const auto consumer = broker->attach(consumer_of("Orders"));
  expect_after(3s, "overridden#1");
  expect_after(7s, "asked#1");
}

TEST_F(MessageTiming, ASweepExpiresWhatWaitsButNotWhatIsHandledOrWasSentBefore) {
  send("Orders", {"older"});
  orders.time_to_live = 5s;
  orders.error_destination = "Errors";
  broker = std::make_unique<Broker>(store, time, Logger{}, executor);
  reload();
  send("Orders", {"handled"});
  broker->send("Orders", std::vector<OutgoingMessage>(600));
  broker->send("Orders", {.body = "delayed", .delay = 1h});
  const auto reader = store->subscribe("Orders", "", false, [] {});
  const Delivery older = reader->take("shop").value_or(Delivery{});
  EXPECT_TRUE(reader->take("shop"));
  reader->reject(older, {"no good"});

  drain(4s);
  EXPECT_EQ(status_of("Orders").expired, 0U);
  drain(1s);
  const DestinationStatus status = status_of("Orders");
  EXPECT_EQ(status.expired, 601U);
  EXPECT_EQ(status.backlog.messages(), 2U);
  EXPECT_EQ(status.backlog.bytes, 12U);
  EXPECT_EQ(status.next_redelivery, std::nullopt);
  EXPECT_EQ(status_of("Errors").backlog.depth, 0U) << "the policy is to discard";
}

}  // namespace
}  // namespace reeve::resources
