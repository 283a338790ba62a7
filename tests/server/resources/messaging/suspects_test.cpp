// How consumers retry the messages that an unexplained crash has interrupted.
#include <semaphore>

#include "tests/server/resources/messaging/messaging_fixture.hpp"

namespace reeve::resources {
namespace {

class Suspects : public Messaging {
 protected:
  Suspects() { limit = 16; }

  /// The server dies without a crash report while it handles these.
  void interrupt(const std::string& destination, const std::vector<std::string>& bodies) {
    send(destination, bodies);
    const auto reader = store->subscribe(destination, "", false, [] {});
    for (std::size_t i = 0; i < bodies.size(); ++i) ASSERT_TRUE(reader->take("shop"));
  }

  /// Its handlers wait for `finish`.
  Consumer attach(const std::string& destination, Duration patience = 1h) {
    auto settings = consumer_of(destination);
    settings.executor = [lane = pool.lane()] { return lane; };
    settings.suspect_patience = patience;
    settings.handler = [this](const Message&) {
      ++entered;
      finish.acquire();
    };
    return broker->attach(std::move(settings));
  }

  static void stop_and_wait(Consumer& consumer) {
    consumer.stop();
    EXPECT_TRUE(consumer.wait());
  }

  std::counting_semaphore<> finish{0};
  std::atomic<std::uint64_t> entered{0};
  RealPool pool{32};
};

TEST_F(Suspects, RunOneAtATimeAcrossQueuesAndThenTheRestRunTogether) {
  interrupt("Orders", {"a", "b", "c"});
  interrupt("Errors", {"d", "e"});
  restart();
  Consumer first = attach("Orders");
  Consumer second = attach("Errors");
  for (std::uint64_t count = 1; count <= 5; ++count) {
    EXPECT_TRUE(eventually([&] { return entered >= count; }));
    EXPECT_THAT(first.status().held_back + second.status().held_back, HasSubstr("one at a time"));
    EXPECT_EQ(entered, count);
    finish.release();
  }
  EXPECT_TRUE(eventually([&] { return first.status().held_back.empty(); }));
  send("Orders", {"f", "g", "h"});
  EXPECT_TRUE(eventually([&] { return entered == 8; }));
  finish.release(3);
  stop_and_wait(first);
  stop_and_wait(second);
}

TEST_F(Suspects, OneThatHangsHoldsUpOthersOnlyForAWhile) {
  interrupt("Orders", {"hangs"});
  interrupt("Errors", {"a neighbour's"});
  restart();
  Consumer first = attach("Orders", 20ms);
  EXPECT_TRUE(eventually([&] { return entered == 1; }));
  Consumer second = attach("Errors", 20ms);
  EXPECT_TRUE(eventually([&] { return entered == 2; }));
  send("Orders", {"behind it"});
  time.advance(1s);
  EXPECT_TRUE(eventually([&] { return entered == 3; }));
  finish.release(3);
  stop_and_wait(first);
  stop_and_wait(second);
}

TEST_F(Suspects, AStopReturnsThoseThatWaitUncounted) {
  orders.redelivery_limit = 0;
  interrupt("Errors", {"runs"});
  interrupt("Orders", {"waits"});
  restart();
  Consumer first = attach("Errors");
  EXPECT_TRUE(eventually([&] { return entered == 1; }));
  Consumer second = attach("Orders");
  EXPECT_TRUE(eventually([&] { return status_of("Orders").backlog.in_flight == 1; }));
  stop_and_wait(second);
  finish.release();
  stop_and_wait(first);
  const Consumer next = broker->attach(consumer_of("Orders"));
  EXPECT_THAT(drain(), ElementsAre("waits#3"));
}

}  // namespace
}  // namespace reeve::resources
