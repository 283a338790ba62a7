#include <sys/resource.h>

#include "server/http/listener.hpp"
#include "tests/server/http/harness.hpp"

namespace reeve::http {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::Not;
using Serving = HttpTest;
using Shutdown = HttpTest;

TEST_F(Serving, WorkersAnswerManyKeptAliveClients) {
  start();
  constexpr int clients = 4;
  constexpr int rounds = 500;
  std::vector<std::jthread> threads;
  for (int index = 0; index < clients; ++index) {
    threads.emplace_back([this] {
      for (int round = 0; round < rounds; ++round) {
        Exchange& exchange = held();
        exchange.reply(200, {}, exchange.request().query);
      }
    });
    threads.emplace_back([this, index] {
      WireClient client{port};
      for (int round = 0; round < rounds; ++round) {
        const std::string query = fmt::format("{}-{}", index, round);
        client.send(get("/hold?" + query));
        EXPECT_EQ(client.read_reply().body, query);
      }
    });
  }
  threads.clear();
  EXPECT_EQ(server->counters().requests, std::uint64_t{clients} * rounds);
  EXPECT_EQ(server->counters().accepted_connections, std::uint64_t{clients});
}

TEST_F(Serving, ClosesIdleConnectionsButWaitsForHandlers) {
  start();
  WireClient busy{port};
  busy.send(get("/hold"));
  Exchange& exchange = held();
  server->set_limits({.idle_timeout = 20ms, .header_timeout = 20ms, .body_timeout = 20ms, .write_timeout = 20ms});
  WireClient idle{port};
  EXPECT_EQ(idle.read_to_end(), WireClient::Ending::orderly);
  EXPECT_EQ(idle.rest, "");

  exchange.reply(200, {}, "late");
  EXPECT_EQ(busy.read_reply().body, "late");
  EXPECT_EQ(busy.read_to_end(), WireClient::Ending::orderly);
  EXPECT_EQ(server->counters().timeouts, 0U);
}

TEST_F(Serving, TimesOutAHeaderThatTrickles) {
  start({.header_timeout = 50ms});
  WireClient client{port};
  client.send("GET / HTTP/1.1\r\n");
  EXPECT_TRUE(eventually([&] {
    client.send("A:\r\n");
    return server->counters().timeouts == 1;
  }));
  EXPECT_EQ(client.read_reply().status, 408);
}

TEST_F(Serving, TimesOutABodyThatStalls) {
  start({.body_timeout = 20ms});
  WireClient client{port};
  client.send("PUT / HTTP/1.1\r\nHost: h\r\nContent-Length: 2\r\n\r\na");
  EXPECT_EQ(client.read_reply().status, 408);
}

TEST_F(Serving, TimesOutABodyThatTrickles) {
  start({.body_timeout = 200ms});
  WireClient client{port};
  client.send("PUT / HTTP/1.1\r\nHost: h\r\nContent-Length: 1000000\r\n\r\n");
  TimePoint next_byte;
  EXPECT_TRUE(eventually([&] {
    if (Clock::now() >= next_byte) {
      client.send("a");
      next_byte = Clock::now() + 20ms;
    }
    return server->counters().timeouts == 1;
  }));
  EXPECT_EQ(client.read_reply().status, 408);
}

TEST_F(Serving, ClosesTheLongestIdleConnectionToMakeRoom) {
  start({.max_connections = 3});
  // The acceptor gives connections to the two loops in turn, so only the second loop has an idle one.
  WireClient busy{port};
  busy.send(get("/hold"));
  Exchange& first = held();
  WireClient idle{port};
  idle.send("GET / HT");
  WireClient also_busy{port};
  also_busy.send(get("/hold"));
  Exchange& second = held();

  for (int newcomers = 0; newcomers < 2; ++newcomers) {
    WireClient newcomer{port};
    newcomer.send(get("/"));
    EXPECT_EQ(newcomer.read_reply().status, 200);
    ASSERT_TRUE(eventually([&] { return server->counters().open_connections == 3; }));
    EXPECT_EQ(idle.read_to_end(), WireClient::Ending::orderly);
    idle = std::move(newcomer);
  }
  first.reply(200, {}, {});
  second.reply(200, {}, {});
  EXPECT_EQ(busy.read_reply().status, 200);
  EXPECT_EQ(server->counters().refused_connections, 0U);
}

TEST_F(Serving, ClosesAConnectionWhoseUnsentReplyIsChargedToNobody) {
  start({.max_connections = 1});
  WireClient not_reading{port};
  not_reading.send(get("/hold"));
  held().reply(404, {}, patterned(12'000'000));
  WireClient newcomer{port};
  newcomer.send(get("/"));
  EXPECT_EQ(newcomer.read_reply().status, 200);
}

TEST_F(Serving, RefusesConnectionsPastTheLimitUntilThereIsRoom) {
  start({.max_connections = 1});
  WireClient first{port};
  first.send(get("/hold"));
  Exchange& exchange = held();
  WireClient second{port};
  second.send(get("/"));
  const WireReply refusal = second.read_reply();
  EXPECT_EQ(refusal.status, 503);
  EXPECT_THAT(refusal.head, HasSubstr("Retry-After"));
  EXPECT_EQ(server->counters().refused_connections, 1U);

  exchange.abort();
  ASSERT_TRUE(eventually([&] { return server->counters().open_connections == 0; }));
  WireClient third{port};
  third.send(get("/"));
  EXPECT_EQ(third.read_reply().status, 200);
}

TEST_F(Serving, SurvivesRunningOutOfDescriptors) {
  start();
  WireClient served{port};
  served.send(get("/"));
  served.read_reply();
  WireClient waiting;

  rlimit usual{};
  ASSERT_EQ(::getrlimit(RLIMIT_NOFILE, &usual), 0);
  const rlimit tight{.rlim_cur = static_cast<rlim_t>(UniqueFd{::dup(1)}.get()), .rlim_max = usual.rlim_max};
  ASSERT_EQ(::setrlimit(RLIMIT_NOFILE, &tight), 0);
  waiting.connect(port);
  waiting.send(get("/"));
  const bool retried = eventually([&] { return server->counters().accept_failures >= 2; });
  ASSERT_EQ(::setrlimit(RLIMIT_NOFILE, &usual), 0);

  EXPECT_TRUE(retried);
  EXPECT_EQ(waiting.read_reply().status, 200);
  EXPECT_THAT(log->lines.take(), HasSubstr("Too many open files"));
  EXPECT_EQ(log->lines.size(), 0U);
}

TEST_F(Shutdown, FinishesWorkAndAnswersKeptAliveClientsOnceMore) {
  start({.shutdown_grace = 1h});
  WireClient busy{port};
  WireClient quiet{port};
  busy.send(get("/hold"));
  Exchange& exchange = held();

  server->begin_shutdown();
  settle();
  EXPECT_THROW(WireClient{port}, std::system_error);
  quiet.send(get("/"));
  EXPECT_THAT(quiet.read_reply().head, HasSubstr("Connection: close"));
  quiet.half_close();
  EXPECT_FALSE(server->wait_until_closed(Clock::now()));

  const std::string body = patterned(12'000'000);
  exchange.reply(200, {}, body);
  settle();
  EXPECT_FALSE(server->wait_until_closed(Clock::now()));
  const WireReply reply = busy.read_reply();
  EXPECT_THAT(reply.head, HasSubstr("Connection: close"));
  EXPECT_TRUE(reply.body == body);
  busy.half_close();
  EXPECT_TRUE(server->wait_until_closed(Clock::now() + patience));
}

TEST_F(Shutdown, AnswersThePipelineAsItStoodAtTheEndOfTheGrace) {
  start({.shutdown_grace = 0s});
  WireClient client{port};
  client.send(get("/hold") + get("/behind"));
  Exchange& exchange = held();
  server->begin_shutdown();
  settle();
  client.send(get("/late"));
  settle();
  exchange.reply(200, {}, {});
  EXPECT_THAT(client.read_reply().head, Not(HasSubstr("Connection: close")));
  const WireReply last = client.read_reply();
  EXPECT_EQ(last.body, "GET /behind? ");
  EXPECT_THAT(last.head, HasSubstr("Connection: close"));
}

TEST_F(Shutdown, ClosesIdleConnectionsAfterTheGrace) {
  start({.idle_timeout = Duration::max(), .shutdown_grace = 20ms});
  WireClient idle{port};
  server->begin_shutdown();
  EXPECT_TRUE(server->wait_until_closed(Clock::now() + patience));
  EXPECT_EQ(idle.read_to_end(), WireClient::Ending::orderly);
}

TEST_F(Shutdown, ByForceLeavesUnfinishedExchangesUsable) {
  WireClient client;
  {
    io::EventPool brief;
    UniqueFd listener = listen_tcp("", 0);
    client.connect(bound_port(listener));
    Server doomed{brief, std::move(listener), {}, {}, [this](Exchange& exchange) { exchanges.put(&exchange); }};
    client.send(get("/stuck"));
    ASSERT_TRUE(eventually([&] { return exchanges.size() == 1; }));
    doomed.begin_shutdown();
    const std::jthread waiter{[&] { EXPECT_TRUE(doomed.wait_until_closed(never)); }};
    doomed.close();
  }
  EXPECT_EQ(client.read_to_end(), WireClient::Ending::reset);
  Exchange& exchange = held();
  EXPECT_EQ(exchange.request().path, "/stuck");
  exchange.begin(200, {});
  EXPECT_FALSE(exchange.write("text"));
  exchange.end();
}

}  // namespace reeve::http
