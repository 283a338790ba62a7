#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "tests/server/resources/messaging/messaging_fixture.hpp"

namespace reeve::resources {
namespace {

TEST_F(Messaging, AMessageSurvivesARestartWhole) {
  const OutgoingMessage sent{{"a\0b", 3}, {{"", "1:2"}, {"empty", ""}}};
  const std::string id = broker->send("jms/orders", sent);
  restart();
  EXPECT_NE(broker->send("Orders", OutgoingMessage{}), id);
  const auto delivery = store->subscribe("Orders", "", false, [] {})->take("shop").value_or(Delivery{});
  EXPECT_EQ(delivery.message.id, id);
  EXPECT_EQ(delivery.message.body, sent.body);
  EXPECT_EQ(delivery.message.properties, sent.properties);
  EXPECT_EQ(status_of("Orders").backlog.bytes, 11U);
}

TEST_F(Messaging, ARefusedBatchSendsNothing) {
  orders.max_messages = 3;
  orders.max_bytes = 10;
  orders.max_message_size = 8;
  reload();
  send("Orders", {"12345"});
  EXPECT_THAT(error_of([&] { broker->send("Orders", std::vector<OutgoingMessage>(3)); }),
              HasSubstr("queue Orders is full: it holds 1 messages, and 3 more would pass its quota of 3"));
  EXPECT_THAT(error_of([&] { send("Orders", {"123456"}); }), HasSubstr("it holds 5 bytes"));
  EXPECT_THAT(error_of([&] { send("Orders", {"123456789"}); }), HasSubstr("larger than the maximum of 8"));
  EXPECT_THAT(error_of([&] { send("Odrers", {""}); }), HasSubstr("no queue or topic Odrers"));
  const auto consumer = broker->attach(consumer_of("Orders"));
  EXPECT_THAT(drain(), ElementsAre("12345#1"));
  EXPECT_EQ(broker->send("Orders", std::vector<OutgoingMessage>(3)).size(), 3U);
}

TEST_F(Messaging, ANearlyFullDiskRefusesSendsButNotConsumers) {
  send("Orders", {"a"});
  options.disk_reserve = std::uint64_t{1} << 60;
  restart();
  EXPECT_THAT(error_of([&] { send("Orders", {"b"}); }), HasSubstr("disk is full"));
  const auto consumer = broker->attach(consumer_of("Orders"));
  EXPECT_THAT(drain(), ElementsAre("a#1"));
}

TEST_F(Messaging, AFullDiskLosesAndRepeatsNothing) {
  send("Orders", {"a", "b"});
  std::optional<FullDisk> full;
  auto settings = consumer_of("Orders");
  settings.handler = [&, note = settings.handler](const Message& message) {
    note(message);
    if (message.body == "a") full.emplace();
  };
  const auto consumer = broker->attach(settings);
  const auto first = drain();
  const auto refusal = error_of([&] { send("Orders", {"c"}); });
  const auto meanwhile = drain(1s);
  full.reset();
  EXPECT_THAT(first, ElementsAre("a#1"));
  EXPECT_THAT(refusal, HasSubstr("disk is full"));
  EXPECT_THAT(meanwhile, IsEmpty());
  EXPECT_THAT(consumer.status().held_back, HasSubstr("disk is full"));
  EXPECT_THAT(drain(1s), ElementsAre("b#1"));
  EXPECT_EQ(status_of("Orders").acknowledged, 2U);
  EXPECT_EQ(status_of("Orders").backlog.bytes, 0U);
}

TEST_F(Messaging, APoisonMessageIsDelayedAndEndsInTheErrorQueueAcrossARestart) {
  orders.redelivery_delay = 10s;
  orders.redelivery_limit = 2;
  orders.error_destination = "jms/errors";
  reload();
  send("Orders", {"bad", "good"});
  {
    const auto consumer = broker->attach(consumer_of("Orders"));
    EXPECT_THAT(drain(), ElementsAre("bad#1", "good#1"));
    EXPECT_THAT(drain(9s), IsEmpty());
    EXPECT_THAT(drain(1s), ElementsAre("bad#2"));
  }
  restart();
  const auto consumer = broker->attach(consumer_of("Orders"));
  EXPECT_EQ(status_of("Orders").backlog.delayed, 1U);
  EXPECT_THAT(drain(), IsEmpty());
  EXPECT_THAT(drain(10s), ElementsAre("bad#3"));
  EXPECT_EQ(status_of("Orders").dead, 1U);
  EXPECT_EQ(status_of("Orders").redelivered, 1U);
  EXPECT_EQ(time.pending(), 0U);
  auto dead = store->subscribe("Errors", "", false, [] {})->take("shop").value_or(Delivery{}).message;
  EXPECT_EQ(dead.body, "bad");
  EXPECT_EQ(dead.properties["reeve.failure"], "no good");
}

TEST_F(Messaging, WithoutADelayARedeliveryKeepsItsPlace) {
  orders.redelivery_limit = 1;
  reload();
  send("Orders", {"bad", "good"});
  const auto consumer = broker->attach(consumer_of("Orders"));
  EXPECT_THAT(drain(), ElementsAre("bad#1", "bad#2", "good#1"));
}

TEST_F(Messaging, DeliveriesThatEndInACrashCountTowardsTheLimit) {
  orders.redelivery_limit = 1;
  orders.error_destination = "Errors";
  options.previous_crash = {"shop", broker->send("Orders", {"crasher"})};
  send("Orders", {"next"});
  for (int crash = 0; crash < 2; ++crash) {
    EXPECT_TRUE(store->subscribe("Orders", "", false, [] {})->take("shop"));
    restart();
  }
  const auto consumer = broker->attach(consumer_of("Orders"));
  EXPECT_THAT(drain(), ElementsAre("next#1"));
  EXPECT_EQ(status_of("Errors").backlog.depth, 1U);
}

TEST_F(Messaging, ABacklogLeavesDiskSpaceForOtherDestinations) {
  constexpr std::uint64_t disk = 1'000'000;
  std::uint64_t stored = 0;
  options.disk_reserve = 0;
  options.free_disk = [&](const std::filesystem::path&) { return disk - stored; };
  restart();
  const std::string body(10'000, 'x');
  EXPECT_THAT(error_of([&] {
                for (;; stored += body.size() + 100) send("Orders", {body});
              }),
              HasSubstr("Orders has its whole share of the message store's disk"));
  EXPECT_GT(stored, disk * 88 / 100);
  EXPECT_THAT(status_of("Orders").refusal, HasSubstr("whole share"));
  send("Errors", {body, body});

  const auto consumer = broker->attach(consumer_of("Orders"));
  drain();
  send("Orders", {body});
  EXPECT_EQ(status_of("Orders").refusal, "");
}

TEST_F(Messaging, TheStatusSaysWhenTheNextRedeliveryIsDue) {
  orders.redelivery_delay = 10s;
  reload();
  send("Orders", {"bad"});
  EXPECT_EQ(status_of("Orders").next_redelivery, std::nullopt);
  const auto consumer = broker->attach(consumer_of("Orders"));
  drain();
  drain(3s);
  EXPECT_EQ(status_of("Orders").next_redelivery, 7s);
}

TEST_F(Messaging, ADeletedFileRefusesSendsAndStillDelivers) {
  for (const char* file : {"queues.db-wal", "queues.db"}) {
    restart();
    send("Orders", {"a"});
    std::filesystem::remove(folder / file);
    EXPECT_THAT(error_of([&] { send("Orders", {"b"}); }), HasSubstr(std::string{file} + " has been deleted"));
    const auto consumer = broker->attach(consumer_of("Orders"));
    EXPECT_THAT(drain(), ElementsAre("a#1"));
  }
}

TEST_F(Messaging, EachSubscriptionGetsACopyAndDurableOnesCollect) {
  send("News", {"unheard"});
  {
    const auto durable = broker->attach(consumer_of("News", "durable", true));
    const auto sharing = broker->attach(consumer_of("News", "durable", true));
    const auto passing = broker->attach(consumer_of("News", "passing"));
    send("News", {"a"});
    EXPECT_THAT(drain(), ElementsAre("a#1", "a#1"));
    send("News", {"b"});
  }
  send("News", {"c"});
  EXPECT_EQ(status_of("News").backlog.depth, 2U);
  restart();
  {
    const auto durable = broker->attach(consumer_of("News", "durable", true));
    const auto passing = broker->attach(consumer_of("News", "passing"));
    EXPECT_THAT(drain(), ElementsAre("b#1", "c#1"));
  }
  send("News", {"d"});
  EXPECT_TRUE(broker->unsubscribe("News", "durable"));
  EXPECT_FALSE(broker->unsubscribe("News", "durable"));
  restart();
  EXPECT_THAT(status_of("News").subscriptions, IsEmpty());
}

TEST_F(Messaging, APauseLastsUntilResumed) {
  broker->pause("jms/orders");
  restart();
  const auto consumer = broker->attach(consumer_of("Orders"));
  send("Orders", {"a"});
  EXPECT_THAT(executor->queue, IsEmpty());
  EXPECT_TRUE(status_of("Orders").paused);
  broker->resume("Orders");
  EXPECT_THAT(drain(), ElementsAre("a#1"));
}

TEST_F(Messaging, ADestinationThatLeavesKeepsItsMessages) {
  const auto consumer = broker->attach(consumer_of("Orders"));
  send("Orders", {"a"});
  broker->configure({});
  EXPECT_THAT(drain(), IsEmpty());
  EXPECT_THROW(send("Orders", {"b"}), MessagingError);
  EXPECT_FALSE(status_of("Orders").configured);
  reload();
  EXPECT_THAT(drain(), ElementsAre("a#1"));
}

TEST_F(Messaging, ABadConfigurationChangesNothing) {
  EXPECT_THAT(error_of([&] { broker->configure({orders, {"Other", {"jms/orders"}}}); }),
              HasSubstr("both called jms/orders"));
  orders.error_destination = "Nowhere";
  EXPECT_THAT(error_of([&] { reload(); }), HasSubstr("Nowhere, is not a queue or topic"));
  orders.error_destination = "jms/orders";
  EXPECT_THAT(error_of([&] { reload(); }), HasSubstr("its own error destination"));
  EXPECT_EQ(broker->find("Orders").value_or(orders).error_destination, "");
}

TEST_F(Messaging, AnExactNameComesBeforeAJndiName) {
  broker->configure({{"jms/a"}, {"Bound", {"jms.a"}}, {"x/y"}, {"p.q"}});
  const auto found = [&](std::string_view name) { return broker->find(name).value_or(DestinationSettings{}).name; };
  EXPECT_EQ(found("jms/a"), "jms/a");
  EXPECT_EQ(found("jms.a"), "Bound");
  EXPECT_EQ(found("x.y"), "x/y");
  EXPECT_EQ(found("p/q"), "");
  EXPECT_THAT(error_of([&] { broker->configure({{"A", {"a.b"}}, {"B", {"a/b"}}}); }), HasSubstr("both called a/b"));
  EXPECT_THAT(error_of([&] { broker->configure({{"A", {"a.b"}}, {"a.b"}}); }), HasSubstr("both called a.b"));
  EXPECT_THAT(error_of([&] { broker->configure({{"a.b"}, {"A", {"a.b"}}}); }), HasSubstr("both called a.b"));
}

TEST_F(Messaging, ConcurrentSendersMeetTheQuotaExactly) {
  orders.max_messages = 100;
  reload();
  std::atomic<int> refused{0};
  std::vector<std::jthread> senders(8);
  for (auto& sender : senders) {
    sender = std::jthread{[&] {
      for (int i = 0; i < 20; ++i)
        refused += error_of([&] { send("Orders", {"x"}); }).starts_with("queue Orders is full") ? 1 : 0;
    }};
  }
  senders.clear();
  EXPECT_EQ(refused, 60);
  restart();
  EXPECT_EQ(status_of("Orders").backlog.depth, 100U);
}

/// In memory that outlives the process that writes it.
struct Ledger {
  std::atomic<std::size_t> next;
  std::atomic<std::size_t> returned;
  std::array<std::atomic<bool>, 100'000> sent;
  std::array<std::atomic<bool>, 100'000> handled;
};

bool handle_one(MessageReader& subscription, Ledger& ledger) {
  const auto delivery = subscription.take("shop");
  if (!delivery) return false;
  ledger.handled.at(std::stoul(delivery->message.body)) = true;
  subscription.acknowledge(*delivery);
  return true;
}

/// Sends and consumes on several threads, one of which kills the process once `until` sends have returned.
[[noreturn]] void work_until_killed(const std::filesystem::path& file, Ledger& ledger, std::size_t until) noexcept {
  const auto store = open_sqlite_message_store(file);
  store->configure({{.name = "Q"}});
  const auto work = [&] {
    const auto subscription = store->subscribe("Q", "", false, [] {});
    for (;;) {
      const std::size_t number = ledger.next++;
      store->send("Q", std::array{OutgoingMessage{std::to_string(number), {}}});
      ledger.sent.at(number) = true;
      if (++ledger.returned >= until) ::kill(::getpid(), SIGKILL);
      if (number % 3 != 0) handle_one(*subscription, ledger);
    }
  };
  const std::array others{std::jthread{work}, std::jthread{work}, std::jthread{work}};
  work();
  std::abort();
}

TEST(MessageStoreCrash, ASendThatReturnedSurvivesKill9) {
  const TempFolder folder;
  void* shared = ::mmap(nullptr, sizeof(Ledger), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  ASSERT_NE(shared, MAP_FAILED);
  auto& ledger = *new (shared) Ledger{};
  for (std::size_t round = 1; round <= 20; ++round) {
    const pid_t child = ::fork();
    ASSERT_GE(child, 0);
    if (child == 0) work_until_killed(folder / "queues.db", ledger, round * 37);
    int status = 0;
    ::waitpid(child, &status, 0);
    ASSERT_EQ(WTERMSIG(status), SIGKILL);
  }
  const auto store = open_sqlite_message_store(folder / "queues.db");
  store->configure({{.name = "Q"}});
  const auto subscription = store->subscribe("Q", "", false, [] {});
  while (handle_one(*subscription, ledger)) continue;
  for (std::size_t number = 0; number < ledger.next; ++number) {
    EXPECT_TRUE(!ledger.sent.at(number) || ledger.handled.at(number)) << number;
  }
  ::munmap(shared, sizeof(Ledger));
}

}  // namespace
}  // namespace reeve::resources
