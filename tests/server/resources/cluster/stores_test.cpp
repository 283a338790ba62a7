// What every message store must do, tried on each.
#include <latch>
#include <thread>

#include "tests/server/resources/cluster/stores_fixture.hpp"

namespace reeve::resources {
namespace {

TEST_P(Stores, AMessageSurvivesARestartWhole) {
  const OutgoingMessage sent{{"a\0b", 3},
                             {{"", "1:2"},
                              {"empty", ""},
                              {"plain", "a b"},
                              {"Status", "503"},
                              {"Nats-Msg-Id", "mine"},
                              {"two\r\nlines", {" %&=+\0\xff", 7}}}};
  const std::string id = broker->send("Orders", sent);
  restart();
  EXPECT_NE(broker->send("Orders", OutgoingMessage{}), id);
  const Reader reader = read("Orders");
  const Message message = next(reader).message;
  EXPECT_EQ(message.id, id);
  EXPECT_EQ(message.body, sent.body);
  EXPECT_EQ(message.properties, sent.properties);
  EXPECT_THAT(next(reader).message.properties, IsEmpty());
  EXPECT_TRUE(backlog_becomes("Orders", 0, 2, 0));
}

TEST_P(Stores, ALargeBatchComesInOrderAndOnce) {
  std::vector<OutgoingMessage> batch(600);
  for (std::size_t i = 0; i < batch.size(); ++i) batch[i].body = std::to_string(i);
  broker->send("Orders", batch);
  const Reader first = read("Orders");
  const Reader second = read("Orders");
  for (std::size_t i = 0; i < batch.size(); ++i) ASSERT_EQ(handle(i % 2 == 0 ? first : second), batch[i].body + "#1");
  EXPECT_FALSE(first->take("shop"));
  EXPECT_EQ(status_of("Orders").sent, 600U);
  EXPECT_EQ(status_of("Orders").acknowledged, 600U);
}

TEST_P(Stores, ReadersThatCompeteForTheLastMessagesAllGetAnAnswer) {
  const Reader reader = read("Orders");
  for (int round = 0; round < 30; ++round) {
    broker->send("Orders", std::vector<OutgoingMessage>(4));
    std::vector<std::jthread> workers(16);
    std::latch start{16};
    for (auto& worker : workers) {
      worker = std::jthread{[&] {
        start.arrive_and_wait();
        EXPECT_NO_THROW(if (const auto delivery = reader->take("shop")) reader->acknowledge(*delivery));
      }};
    }
    workers.clear();
  }
  EXPECT_EQ(status_of("Orders").redelivered, 0U);
}

TEST_P(Stores, AnyNameWillDo) {
  const std::vector<std::string> names{
      "a.b", "a=2Eb", "a b", "*", ">", "%s/\\é", std::string(300, 'x'), std::string(301, 'x')};
  std::vector<DestinationSettings> all;
  all.reserve(names.size());
  for (const auto& name : names) all.push_back({.name = name, .distributed = orders.distributed});
  broker->configure(all);
  for (const auto& name : names) send(name, {name});
  for (const auto& name : names) EXPECT_EQ(handle(read(name)), name + "#1");
}

TEST_P(Stores, ARefusedBatchSendsNothingAndALoweredQuotaDiscardsNothing) {
  orders.max_messages = 3;
  orders.max_message_size = 8;
  reload();
  send("Orders", {"a", "b"});
  EXPECT_THAT(error_of([&] { broker->send("Orders", std::vector<OutgoingMessage>(2)); }),
              HasSubstr("queue Orders is full: it holds 2 messages, and 2 more would pass its quota of 3"));
  EXPECT_THAT(error_of([&] { broker->send("Orders", std::vector<OutgoingMessage>{{"c"}, {"123456789"}}); }),
              HasSubstr("larger than the maximum of 8"));
  orders.max_messages.reset();
  orders.max_bytes = 1;
  reload();
  EXPECT_THAT(error_of([&] { send("Orders", {"c"}); }), HasSubstr("would pass its quota of 1"));
  const Reader reader = read("Orders");
  EXPECT_EQ(handle(reader), "a#1");
  EXPECT_EQ(handle(reader), "b#1");
  EXPECT_FALSE(reader->take("shop"));
}

TEST_P(Stores, WithoutADelayARedeliveryKeepsItsPlaceUntilItIsDropped) {
  orders.redelivery_limit = 1;
  reload();
  send("Orders", {"bad", "good"});
  const Reader reader = read("Orders");
  EXPECT_EQ(fail(reader), "bad#1");
  EXPECT_EQ(fail(reader), "bad#2");
  EXPECT_EQ(handle(reader), "good#1");
  EXPECT_FALSE(reader->take("shop"));
  EXPECT_EQ(status_of("Orders").redelivered, 1U);
  EXPECT_EQ(status_of("Orders").dead, 1U);
}

TEST_P(Stores, ADelayedMessageIsOvertakenAndCounted) {
  send("Orders", {"bad", "good"});
  const Reader reader = read("Orders");
  reader->reject(next(reader), {"no good", 1h});
  EXPECT_EQ(handle(reader), "good#1");
  EXPECT_TRUE(backlog_becomes("Orders", 0, 0, 1));
  EXPECT_FALSE(reader->take("shop"));
}

TEST_P(Stores, APoisonMessageWaitsOutItsDelayAndEndsInAFullErrorQueue) {
  orders.redelivery_delay = 300ms;
  orders.redelivery_limit = 1;
  orders.error_destination = "Errors";
  errors.max_messages = 0;
  reload();
  const std::string id = broker->send("Orders", {"bad", {{"colour", "red"}}});
  const TimePoint before = Clock::now();
  EXPECT_EQ(fail(read("Orders")), "bad#1");
  restart();
  EXPECT_EQ(fail(read("Orders")), "bad#2");
  EXPECT_GE(Clock::now() - before, 300ms);
  const Delivery dead = next(read("Errors"));
  EXPECT_EQ(label(dead), "bad#1");
  EXPECT_EQ(dead.message.id, id);
  EXPECT_EQ(dead.message.properties,
            (MessageProperties{{"colour", "red"}, {"reeve.failed-in", "Orders"}, {"reeve.failure", "no good"}}));
  EXPECT_TRUE(backlog_becomes("Orders", 0, 0, 0));
}

TEST_P(Stores, ADeliveryThatEndsInACrashCountsTowardsTheLimit) {
  wait = 500ms;
  orders.redelivery_limit = 0;
  orders.error_destination = "Errors";
  restart();
  previous_crash = {"shop", broker->send("Orders", {"crasher"})};
  EXPECT_EQ(label(next(read("Orders"))), "crasher#1");
  restart();
  const Reader reader = read("Orders");
  EXPECT_TRUE(eventually([&] {
    EXPECT_FALSE(reader->available().ready != 0 && reader->take("shop"));
    return status_of("Orders").dead == 1;
  }));
  EXPECT_EQ(handle(read("Errors")), "crasher#1");
}

TEST_P(Stores, CrashesOfOtherCodeNeverCount) {
  wait = 500ms;
  orders.redelivery_limit = 0;
  send("Orders", {"a"});
  restart();
  for (const CrashReport& crash : {CrashReport{"blog"}, {"shop", "", true}, {"shop", "ID:another"}, {"blog"}}) {
    {
      const Reader reader = read("Orders");
      const Delivery delivery = next(reader);
      if (delivery.crashes.is_suspect()) reader->set_alone(delivery.receipt, true);
    }
    previous_crash = crash;
    restart();
  }
  EXPECT_EQ(handle(read("Orders")), "a#5");
}

TEST_P(Stores, AnUnexplainedCrashCountsOnlyAgainstASuspectThatRanAlone) {
  wait = 500ms;
  orders.redelivery_limit = 0;
  send("Orders", {"guilty", "innocent"});
  restart();
  for (const bool are_suspects : {false, true}) {
    {
      const Reader reader = read("Orders");
      for (const Delivery& delivery : {next(reader), next(reader)}) {
        EXPECT_EQ(delivery.crashes.is_suspect(), are_suspects);
        if (are_suspects) reader->set_alone(delivery.receipt, true);
        if (delivery.message.body == "innocent" && are_suspects) reader->set_alone(delivery.receipt, false);
      }
    }
    restart();
  }
  const Reader reader = read("Orders");
  EXPECT_EQ(handle(reader), "innocent#3");
  EXPECT_TRUE(eventually([&] {
    EXPECT_FALSE(reader->available().ready != 0 && reader->take("shop"));
    return status_of("Orders").dead == 1;
  }));
}

TEST_P(Stores, ExcusedDeliveriesLeaveTheWholeLimitAndHaveNoDelay) {
  orders.redelivery_limit = 1;
  reload();
  send("Orders", {"a"});
  const Reader reader = read("Orders");
  reader->reject(next(reader), {"crash", 1h, Blame::innocent});
  reader->reject(next(reader), {"crash", 1h, Blame::suspect});
  EXPECT_EQ(fail(reader), "a#3");
  const Delivery last = next(reader);
  EXPECT_FALSE(last.crashes.is_suspect()) << "a handler has thrown on it without a crash";
  EXPECT_EQ(status_of("Orders").dead, 0U);
  reader->reject(last, {"crash", {}, Blame::guilty});
  EXPECT_EQ(status_of("Orders").dead, 1U);
}

TEST_P(Stores, ASlowHandlersMessageIsNotDeliveredAgain) {
  wait = 1500ms;
  restart();
  send("Orders", {"slow"});
  const Reader reader = read("Orders");
  const Delivery delivery = next(reader);
  if (nats) std::this_thread::sleep_for(wait + 1s);
  EXPECT_FALSE(read("Orders")->take("shop"));
  reader->reject(delivery, {"at last"});
  EXPECT_EQ(handle(reader), "slow#2");
}

TEST_P(Stores, EachSubscriptionGetsACopyAndDurableOnesCollect) {
  send("News", {"unheard"});
  {
    const Reader durable = read("News", "shop/durable", true);
    const Reader sharing = read("News", "shop/durable", true);
    const Reader passing = read("News", "shop/passing");
    send("News", {"a"});
    EXPECT_EQ(handle(sharing), "a#1");
    EXPECT_FALSE(durable->take("shop"));
    EXPECT_EQ(handle(passing), "a#1");
    send("News", {"b"});
  }
  EXPECT_TRUE(eventually([&] { return status_of("News").subscriptions.size() == 1; }));
  restart();
  {
    const Reader durable = read("News", "shop/durable", true);
    const Reader passing = read("News", "shop/passing");
    send("News", {"c"});
    EXPECT_EQ(handle(durable), "b#1");
    EXPECT_EQ(handle(passing), "c#1");
  }
  EXPECT_TRUE(broker->unsubscribe("News", "shop/durable"));
  EXPECT_FALSE(broker->unsubscribe("News", "shop/durable"));
  EXPECT_TRUE(eventually([&] { return status_of("News").subscriptions.empty(); }));
}

TEST_P(Stores, APauseLastsUntilResumed) {
  broker->pause("Orders");
  restart();
  const Reader reader = read("Orders");
  send("Orders", {"a"});
  EXPECT_TRUE(status_of("Orders").paused);
  EXPECT_EQ(reader->available().ready, 0U);
  EXPECT_FALSE(reader->take("shop"));
  broker->resume("Orders");
  EXPECT_EQ(handle(reader), "a#1");
}

TEST_P(Stores, ADestinationThatLeavesKeepsItsMessages) {
  const Reader reader = read("Orders");
  send("Orders", {"a"});
  broker->configure({});
  EXPECT_FALSE(reader->take("shop"));
  EXPECT_THAT(error_of([&] { store->send("Orders", std::vector<OutgoingMessage>(1)); }),
              HasSubstr("no queue or topic"));
  EXPECT_TRUE(backlog_becomes("Orders", 1, 0, 0));
  EXPECT_FALSE(status_of("Orders").configured);
  reload();
  EXPECT_EQ(handle(reader), "a#1");
}

TEST_P(Stores, APauseAtStartupLastsUntilResumedAndComesBackAtEachStart) {
  orders.delivery_paused_at_startup = true;
  errors.sends_paused_at_startup = true;
  for (int start = 0; start < 2; ++start) {
    restart();
    const Reader reader = read("Orders");
    send("Orders", {"a"});
    EXPECT_TRUE(status_of("Orders").paused);
    EXPECT_FALSE(reader->take("shop"));
    EXPECT_THAT(error_of([&] { send("Errors", {"b"}); }), HasSubstr("reeve queue resume Errors"));
    broker->resume("Orders");
    broker->resume("Errors");
    reload();
    EXPECT_EQ(handle(reader), "a#1");
    send("Errors", {"b"});
  }
  restart();
  orders.delivery_paused_at_startup = false;
  restart();
  EXPECT_FALSE(status_of("Orders").paused);
}

INSTANTIATE_TEST_SUITE_P(Both, Stores, ::testing::Values(Kept::embedded, Kept::jetstream),
                         [](const auto& each) { return each.param == Kept::embedded ? "Embedded" : "JetStream"; });

using SharedStore = Stores;

TEST_P(SharedStore, TheBrokersPayloadLimitRefusesTheWholeBatch) {
  const std::size_t most = cluster->link().status().max_payload;
  EXPECT_THAT(error_of([&] { broker->send("Orders", std::vector<OutgoingMessage>{{"a"}, {std::string(most, 'x')}}); }),
              HasSubstr("more than the broker's max_payload of 1048576"));
  orders.redelivery_limit = 0;
  orders.error_destination = "Errors";
  reload();
  const std::string id = broker->send("Orders", {std::string(most - 60, 'x')});
  fail(read("Orders"));
  const Message dead = next(read("Errors")).message;
  EXPECT_EQ(dead.id, id);
  EXPECT_EQ(dead.body.size(), most - 60);
}

TEST_P(SharedStore, ADecisionMadeWhileTheBrokerIsDownIsRecordedLater) {
  const Reader reader = read("Orders");
  send("Orders", {"a", "b"});
  const Delivery delivery = next(reader);
  EXPECT_TRUE(backlog_becomes("Orders", 1, 1, 0));
  nats->stop();
  EXPECT_TRUE(eventually([&] { return !cluster->link().status().connected; }));
  EXPECT_THAT(error_of([&] { reader->acknowledge(delivery); }), HasSubstr("broker is unavailable"));
  EXPECT_THAT(error_of([&] { send("Orders", {"never"}); }), HasSubstr("broker is unavailable"));
  EXPECT_EQ(reader->available().ready, 0U);
  nats->start();
  EXPECT_EQ(handle(reader), "b#1");
  EXPECT_TRUE(backlog_becomes("Orders", 0, 0, 0));
  EXPECT_EQ(status_of("Orders").redelivered, 0U);
}

TEST_P(SharedStore, AReaderFollowsItsDestinationToTheOtherStore) {
  const Reader reader = read("Orders");
  send("Orders", {"taken", "left behind"});
  const Delivery taken = next(reader);
  orders.distributed = false;
  reload();
  send("Orders", {"own"});
  reader->acknowledge(taken);
  EXPECT_EQ(handle(reader), "own#1");
  orders.distributed = true;
  reload();
  EXPECT_EQ(handle(reader), "left behind#1");
  EXPECT_TRUE(backlog_becomes("Orders", 0, 0, 0));
}

INSTANTIATE_TEST_SUITE_P(Only, SharedStore, ::testing::Values(Kept::jetstream),
                         [](const auto&) { return "JetStream"; });

}  // namespace
}  // namespace reeve::resources
