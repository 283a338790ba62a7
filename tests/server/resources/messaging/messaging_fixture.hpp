#pragma once

#include <string>
#include <vector>

#include "server/resources/messaging/broker.hpp"
#include "server/resources/messaging/sqlite_store.hpp"
#include "tests/server/resources/fixtures.hpp"

namespace reeve::resources {

class Messaging : public ::testing::Test {
 protected:
  Messaging() { restart(); }

  void restart() {
    broker.reset();
    store.reset();
    store = open_sqlite_message_store(folder / "queues.db", {}, options);
    broker = std::make_unique<Broker>(store, time);
    reload();
  }
  void reload() { broker->configure({orders, {.name = "Errors", .jndi_names = {"jms/errors"}}, news}); }

  void send(std::string_view destination, const std::vector<std::string>& bodies) {
    for (const auto& body : bodies) broker->send(destination, {body, {}});
  }

  /// Notes each message in `seen`, and throws for those that start with "bad".
  ConsumerSettings consumer_of(std::string destination, std::string subscription = "", bool durable = false) {
    return {.destination = std::move(destination),
            .subscription = std::move(subscription),
            .durable = durable,
            .label = "shop/Mailer",
            .executor = [this] { return executor; },
            .limit = [this] { return limit.load(); },
            .application = "shop",
            .handler =
                [this](const Message& message) {
                  seen.push_back(fmt::format("{}#{}", message.body, message.delivery_count));
                  if (message.body.starts_with("bad")) throw std::runtime_error{"no good"};
                }};
  }

  std::vector<std::string> drain(Duration later = {}) {
    time.advance(later);
    executor->drain();
    return std::exchange(seen, {});
  }

  DestinationStatus status_of(std::string_view name) const {
    for (auto& each : broker->status()) {
      if (each.name == name) return each;
    }
    throw std::out_of_range{"no status for " + std::string{name}};
  }

  TempFolder folder;
  ManualTime time;
  SqliteStoreOptions options{.clock = time.wall()};
  DestinationSettings orders{.name = "Orders", .jndi_names = {"jms/orders"}};
  DestinationSettings news{.name = "News", .kind = DestinationKind::topic};
  std::shared_ptr<ManualExecutor> executor = std::make_shared<ManualExecutor>();
  std::atomic<std::size_t> limit{1};
  std::vector<std::string> seen;
  std::shared_ptr<MessageStore> store;
  std::unique_ptr<Broker> broker;
};

}  // namespace reeve::resources
