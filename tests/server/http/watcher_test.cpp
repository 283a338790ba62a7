#include <atomic>

#include "tests/server/http/harness.hpp"

namespace reeve::http {

class Watching : public HttpTest, public ClientWatcher {
 protected:
  void SetUp() override {
    start({}, [this](Exchange& exchange) {
      exchange.watch(*this);
      exchanges.put(&exchange);
    });
    client.connect(port);
  }
  void TearDown() override { server->close(); }

  Verdict client_changed(ClientState state) noexcept override {
    const Verdict answer = verdict;
    changes.put(state);
    return answer;
  }

  std::atomic<Verdict> verdict{Verdict::keep};
  Mailbox<ClientState> changes;
  WireClient client;
};

TEST_F(Watching, AHalfClosedClientStillGetsItsReply) {
  client.send(get("/"));
  client.half_close();
  Exchange& exchange = held();
  EXPECT_EQ(changes.take(), ClientState::input_ended);
  EXPECT_EQ(exchange.client_state(), ClientState::input_ended);
  exchange.reply(200, {}, "late");
  EXPECT_EQ(client.read_reply().body, "late");
  EXPECT_EQ(client.read_to_end(), WireClient::Ending::orderly);
}

TEST_F(Watching, AResetIsSeenAfterAHalfClose) {
  client.send(get("/kept"));
  client.half_close();
  Exchange& exchange = held();
  EXPECT_EQ(changes.take(), ClientState::input_ended);
  client.reset();
  EXPECT_EQ(changes.take(), ClientState::gone);
  EXPECT_EQ(exchange.request().path, "/kept");
  exchange.reply(200, {}, "unheard");
}

TEST_F(Watching, AResetIsSeenBehindAFullPipeline) {
  client.send(get("/") + std::string(140'000, 'x'));
  Exchange& exchange = held();
  settle();
  client.reset();
  EXPECT_EQ(changes.take(), ClientState::gone);
  exchange.abort();
}

TEST_F(Watching, ALaterRequestHearsOfAnEarlierEnd) {
  client.send(get("/1") + get("/2"));
  client.half_close();
  for (int turn = 0; turn < 2; ++turn) {
    Exchange& exchange = held();
    EXPECT_EQ(changes.take(), ClientState::input_ended);
    exchange.reply(200, {}, {});
  }
}

TEST_F(Watching, GivingUpClosesWithoutAReply) {
  verdict = Verdict::give_up;
  client.send(get("/1") + get("/2"));
  client.half_close();
  client.read_to_end();
  EXPECT_EQ(client.rest, "");
  EXPECT_EQ(server->counters().requests, 1U);
}

TEST_F(Watching, EndsWithTheExchange) {
  client.send(get("/"));
  held().reply(200, {}, {});
  client.reset();
  EXPECT_TRUE(eventually([&] { return server->counters().open_connections == 0; }));
  EXPECT_EQ(changes.size(), 0U);
}

TEST_F(Watching, NeverOverlapsWithTheFinish) {
  // As a container's task does: whoever claims it first ends it, and frees it at once.
  struct Job final : ClientWatcher {
    Verdict client_changed(ClientState /*state*/) noexcept override {
      return claimed->exchange(true) ? Verdict::keep : Verdict::give_up;
    }
    std::shared_ptr<std::atomic<bool>> claimed = std::make_shared<std::atomic<bool>>(false);
    Exchange* exchange = nullptr;
  };
  Mailbox<std::unique_ptr<Job>> jobs;
  start({}, [&](Exchange& exchange) {
    auto job = std::make_unique<Job>();
    job->exchange = &exchange;
    exchange.watch(*job);
    jobs.put(std::move(job));
  });

  std::vector<std::unique_ptr<Job>> given_up;
  for (int round = 0; round < 500; ++round) {
    WireClient hasty{port};
    hasty.send(get("/"));
    if (round % 2 == 0) hasty.half_close();
    std::unique_ptr<Job> job = jobs.take();
    hasty.reset();
    if (job->claimed->exchange(true)) {
      given_up.push_back(std::move(job));
    } else {
      job->exchange->reply(200, {}, "text");
    }
  }
  EXPECT_TRUE(eventually([&] { return server->counters().open_connections == 0; }));
  server->close();
}

}  // namespace reeve::http
