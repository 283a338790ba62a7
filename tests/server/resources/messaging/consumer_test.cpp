#include <semaphore>

#include "server/io/event_alarm_clock.hpp"
#include "tests/server/resources/messaging/messaging_fixture.hpp"

namespace reeve::resources {
namespace {

using Consuming = Messaging;

TEST_F(Consuming, EachMessageIsOneTaskAndIdlenessIsFree) {
  limit = 16;
  const auto consumer = broker->attach(consumer_of("Orders"));
  EXPECT_THAT(executor->queue, IsEmpty());
  send("Orders", {"a", "b", "c"});
  EXPECT_EQ(executor->queue.at(0)->describe(), "message from Orders to shop/Mailer");
  EXPECT_THAT(drain(), ElementsAre("a#1", "b#1", "c#1"));
  EXPECT_EQ(executor->completed, 3U);
  EXPECT_EQ(time.pending(), 0U);
  EXPECT_EQ(consumer.status().handled, 3U);
}

TEST_F(Consuming, PrefetchBoundsWhatWaitsAndStopGivesItBack) {
  limit = 16;
  auto settings = consumer_of("Orders");
  settings.prefetch = 2;
  auto consumer = broker->attach(settings);
  send("Orders", {"a", "b", "c"});
  EXPECT_EQ(executor->queue.size(), 2U);
  consumer.stop();
  EXPECT_TRUE(consumer.wait(Clock::now()));
  EXPECT_THAT(executor->queue, IsEmpty());
  EXPECT_TRUE(consumer.has_ended());
  consumer = broker->attach(settings);
  EXPECT_THAT(drain(), ElementsAre("a#1", "b#1", "c#1"));
}

TEST_F(Consuming, ARefusalLeavesTheMessageUncountedAndIsRetriedLater) {
  executor->capacity = 0;
  const auto consumer = broker->attach(consumer_of("Orders"));
  send("Orders", {"a", "b"});
  EXPECT_EQ(executor->refused, 1U);
  for (int i = 0; i < 1000; ++i) drain(1ms);
  EXPECT_LT(executor->refused, 12U);
  EXPECT_EQ(consumer.status().held_back, "refused by manual: capacity");
  EXPECT_EQ(status_of("Orders").backlog.depth, 2U);
  executor->capacity = 1;
  EXPECT_THAT(drain(500ms), ElementsAre("a#1", "b#1"));
  EXPECT_EQ(consumer.status().held_back, "");
}

TEST_F(Consuming, FollowsItsExecutorAndItsOwnPause) {
  auto settings = consumer_of("Orders");
  settings.start_paused = true;
  auto consumer = broker->attach(settings);
  send("Orders", {"a"});
  EXPECT_THAT(executor->queue, IsEmpty());
  consumer.resume();
  std::exchange(executor, std::make_shared<ManualExecutor>())->close();
  consumer.settings_changed();
  EXPECT_EQ(executor->queue.size(), 1U);
  consumer.pause();
  EXPECT_THAT(drain(), IsEmpty());
  consumer.resume();
  EXPECT_THAT(drain(), ElementsAre("a#1"));
}

TEST_F(Consuming, NoMessageWaitsBehindABusyConsumer) {
  limit = 16;
  auto never_free = std::make_shared<ManualExecutor>();
  auto settings = consumer_of("Orders");
  settings.executor = [&] { return never_free; };
  const auto busy = broker->attach(settings);
  send("Orders", {"a", "b"});
  const auto free = broker->attach(consumer_of("Orders"));
  EXPECT_THAT(drain(), ElementsAre("a#1", "b#1"));
}

TEST_F(Consuming, ExactlyTheLimitRunsAsItChanges) {
  RealPool pool{32};
  std::counting_semaphore<> gate{0};
  std::atomic<std::size_t> entered{0};
  const auto token = std::make_shared<int>();
  auto settings = consumer_of("Orders");
  settings.executor = [lane = pool.lane()] { return lane; };
  settings.handler = [&, token](const Message&) {
    ++entered;
    gate.acquire();
  };
  limit = 2;
  auto consumer = broker->attach(std::move(settings));
  broker->send("Orders", std::vector<OutgoingMessage>(50));
  const auto settles_at = [&](std::size_t consuming, std::size_t in_all) {
    return eventually([&] {
      const auto status = consumer.status();
      return status.consuming == consuming && status.waiting == 0 && entered == in_all;
    });
  };
  EXPECT_TRUE(settles_at(2, 2));
  limit = 20;
  consumer.settings_changed();
  EXPECT_TRUE(settles_at(20, 20));
  limit = 3;
  consumer.settings_changed();
  gate.release(20);
  EXPECT_TRUE(settles_at(3, 23));

  consumer.stop();
  EXPECT_FALSE(consumer.wait(Clock::now()));
  EXPECT_EQ(consumer.status().consuming, 3U);
  gate.release(3);
  EXPECT_TRUE(consumer.wait());
  EXPECT_EQ(token.use_count(), 1) << "the handler is destroyed";
  EXPECT_EQ(status_of("Orders").acknowledged, 23U);
  EXPECT_EQ(status_of("Orders").backlog.depth, 27U);
}

TEST(ConsumingRace, EachMessageIsHandledOnceWhileConsumersComeAndGo) {
  const TempFolder folder;
  io::EventPool events;
  io::EventAlarmClock alarms{events.loop(0)};
  RealPool pool{6};
  Broker broker{open_sqlite_message_store(folder / "queues.db"), alarms};
  broker.configure({{.name = "Q", .redelivery_delay = 1ms}});
  std::vector<std::atomic<int>> handled(400);
  const ConsumerSettings settings{.destination = "Q",
                                  .executor = [lane = pool.lane()] { return lane; },
                                  .limit = [] { return 4; },
                                  .handler =
                                      [&](const Message& message) {
                                        const auto number = std::stoul(message.body);
                                        if (number % 7 == 0 && message.delivery_count == 1)
                                          throw std::runtime_error{"again"};
                                        ++handled.at(number);
                                      }};
  auto consumer = broker.attach(settings);
  std::atomic<std::size_t> next{0};
  std::vector<std::jthread> senders(4);
  for (auto& sender : senders) {
    sender = std::jthread{[&] {
      for (std::size_t number = next++; number < handled.size(); number = next++)
        broker.send("Q", {std::to_string(number), {}});
    }};
  }
  for (std::size_t version = 1; version <= 20; ++version) {
    EXPECT_TRUE(eventually([&] { return next >= version * 20; }));
    auto old = std::exchange(consumer, broker.attach(settings));
    old.stop();
    EXPECT_TRUE(old.wait());
  }
  senders.clear();
  EXPECT_TRUE(eventually([&] { return broker.status().at(0).acknowledged == handled.size(); }));
  consumer.stop();
  consumer.wait();
  EXPECT_EQ(std::ranges::count(handled, 1, [](const auto& count) { return count.load(); }), 400);
}

}  // namespace
}  // namespace reeve::resources
