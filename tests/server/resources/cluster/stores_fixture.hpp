// A broker on either message store. JetStream keeps its own time, so these tests wait for real.
#pragma once

#include "server/resources/cluster/jetstream_store.hpp"
#include "server/resources/messaging/broker.hpp"
#include "server/resources/messaging/split_store.hpp"
#include "server/resources/messaging/sqlite_store.hpp"
#include "tests/server/resources/cluster/nats_server.hpp"

namespace reeve::resources {

enum class Kept : std::uint8_t { embedded, jetstream };

class Stores : public ::testing::TestWithParam<Kept> {
 protected:
  using Reader = std::unique_ptr<MessageReader>;

  Stores() {
    if (GetParam() == Kept::jetstream) nats.emplace();
    for (auto* each : {&orders, &errors, &news}) each->distributed = nats.has_value();
    restart();
  }

  void restart() {
    broker.reset();
    store.reset();
    cluster.reset();
    store = open_sqlite_message_store(folder / "queues.db", {}, {.previous_crash = previous_crash});
    if (nats) {
      cluster = std::make_shared<Cluster>(
          ClusterSettings{.name = "my shop", .server = "a", .nats = {{nats->url()}}, .acknowledgement_wait = wait},
          Logger{});
      EXPECT_TRUE(eventually([this] { return cluster->link().status().connected; }));
      store = split_message_store(store, open_jetstream_message_store(cluster, {}, previous_crash));
    }
    broker = std::make_unique<Broker>(store, time);
    reload();
  }
  void reload() { broker->configure({orders, errors, news}); }

  void send(const std::string& destination, const std::vector<std::string>& bodies) {
    for (const auto& body : bodies) broker->send(destination, {body, {}});
  }

  Reader read(const std::string& destination, const std::string& name = "", bool durable = false) {
    return store->subscribe(destination, name, durable, [] {});
  }

  /// As a consumer gets it: only when the store says that there is one.
  static Delivery next(const Reader& reader) {
    std::optional<Delivery> delivery;
    if (!eventually([&] { return reader->available().ready != 0 && (delivery = reader->take("shop")); })) {
      throw std::runtime_error{"no message came"};
    }
    return *delivery;
  }

  static std::string label(const Delivery& delivery) {
    return fmt::format("{}#{}", delivery.message.body, delivery.message.delivery_count);
  }

  static std::string handle(const Reader& reader) {
    const Delivery delivery = next(reader);
    reader->acknowledge(delivery);
    return label(delivery);
  }

  static std::string fail(const Reader& reader) {
    const Delivery delivery = next(reader);
    reader->reject(delivery, {"no good"});
    return label(delivery);
  }

  DestinationStatus status_of(const std::string& name) const {
    const auto all = broker->status();
    const auto found = std::ranges::find(all, name, &DestinationStatus::name);
    return found != all.end() ? *found : DestinationStatus{};
  }

  bool backlog_becomes(const std::string& name, std::uint64_t depth, std::uint64_t in_flight, std::uint64_t delayed) {
    return eventually([&] {
      const Backlog backlog = status_of(name).backlog;
      return backlog.depth == depth && backlog.in_flight == in_flight && backlog.delayed == delayed;
    });
  }

  TempFolder folder;
  std::optional<NatsServer> nats;
  Duration wait = 30s;
  CrashReport previous_crash;
  ManualTime time;
  DestinationSettings orders{.name = "Orders"};
  DestinationSettings errors{.name = "Errors"};
  DestinationSettings news{.name = "News", .kind = DestinationKind::topic};
  std::shared_ptr<Cluster> cluster;
  std::shared_ptr<MessageStore> store;
  std::unique_ptr<Broker> broker;
};

}  // namespace reeve::resources
