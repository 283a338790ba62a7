#include <algorithm>
#include <array>

#include <gmock/gmock.h>

#include "server/http/budget.hpp"
#include "tests/server/http/http2_client.hpp"

namespace reeve::http {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;

/// Gives up an exchange whose client has gone, and refuses one that must give way.
struct QueueWatcher final : ClientWatcher {
  explicit QueueWatcher(Exchange& watched) : exchange(watched) {}
  virtual ~QueueWatcher() = default;

  Verdict client_changed(ClientState state) noexcept override {
    return state == ClientState::gone ? Verdict::give_up : Verdict::keep;
  }
  std::function<void()> give_way() noexcept override {
    return [this] { exchange.reject({503, "gave way"}); };
  }

  Exchange& exchange;
};

class Http2 : public HttpTest {
 protected:
  void serve(Limits limits = {}) {
    limits.allows_http2 = true;
    start(limits);
  }

  std::size_t used(Resource resource) { return budget->statements().at(static_cast<std::size_t>(resource)).used; }

  const std::shared_ptr<Budget> budget =
      std::make_shared<Budget>(Budget::Totals{.connections = 100, .unsent_replies = 1'000'000}, Logger{});
  const std::shared_ptr<Accounts> accounts = budget->open({"shop", 1});
};

TEST_F(Http2, RequestsHaveTheFormOfHttp1) {
  serve();
  Http2Client client{port};
  const std::size_t stream =
      client.ask(request_fields("POST", "//a/%2e%2e/hold;v=1?x=%20",
                                {{"cookie", "a=1"}, {"x-request-id", "7"}, {"host", "TEST"}, {"cookie", "b=2"}}),
                 false);
  client.send_body(stream, "abc", false);
  client.wire.send(head_frames(stream, {{"x-user", "root"}}));
  Exchange& exchange = held();
  const Request& request = exchange.request();
  EXPECT_EQ(fmt::format("{} {} {} {} {}", request.method, request.path, request.query, request.protocol, request.body),
            "POST /hold x=%20 HTTP/2.0 abc");
  Fields seen;
  for (const auto& [name, value] : request.headers) seen.emplace_back(name, value);
  EXPECT_EQ(seen, (Fields{{"Host", "test"}, {"X-Request-Id", "7"}, {"Cookie", "a=1; b=2"}}));
  EXPECT_EQ(exchange.client_state(), ClientState::connected);

  const std::array<Header, 5> headers{
      {{"X-A", " padded\t"}, {"Connection", "close"}, {"Keep-Alive", "1"}, {"Content-Length", "9"}, {"X-Empty", " "}}};
  exchange.reply(201, headers, request.body);
  const auto& reply = client.outcome(stream);
  EXPECT_THAT(reply.statuses, ElementsAre(201));
  EXPECT_EQ(reply.fields, (Fields{{"x-a", "padded"}, {"x-empty", ""}, {"content-length", "3"}}));
  EXPECT_EQ(reply.body, "abc");
  EXPECT_EQ(client.outcome(client.get("/next")).body, "GET /next? ");
  EXPECT_EQ(server->counters().requests, 2U);
  EXPECT_EQ(server->counters().http2_connections, 1U);
}

TEST_F(Http2, IsKnownByItsPrefaceHoweverThatIsCutUnlessItIsOff) {
  serve();
  WireClient client{port};
  for (const char byte : std::string_view{NGHTTP2_CLIENT_MAGIC}) {
    client.send({&byte, 1});
    settle();
  }
  client.read_number(3);
  EXPECT_EQ(client.read_number(1), NGHTTP2_SETTINGS);

  server->set_limits({});
  settle();
  EXPECT_EQ(Http2Client{port}.wire.read_reply().status, 400);
}

TEST_F(Http2, ABadRequestEndsOnlyItsOwnStream) {
  serve({.max_header_size = 20'000, .max_body_size = 10});
  Http2Client client{port};
  const std::vector<std::pair<Fields, int>> refused{
      {request_fields("GET", "/a%2fb"), 400},
      {request_fields("GET", "/.."), 400},
      {request_fields("GET", "/", {{"host", "other"}}), 400},
      {{{":method", "CONNECT"}, {":authority", "test:80"}}, 400},
      {request_fields("GET", "/", {{"expect", "more"}}), 417},
      {request_fields("PUT", "/", {{"content-length", "11"}, {"expect", "100-continue"}}), 413},
      {request_fields("GET", "/" + std::string(20'000, 'a')), 414},
      {request_fields("GET", "/", Fields(60, {"a", std::string(1000, 'b')})), 431},
  };
  for (const auto& [fields, status] : refused) {
    EXPECT_THAT(client.outcome(client.ask(fields, false)).statuses, ElementsAre(status));
  }
  const std::vector<Fields> malformed{
      request_fields("GET", "/a b"),
      request_fields("GET /x HTTP/1.1\r\n", "/"),
      request_fields("GET", "/", {{"a", "b\r\nc: d"}}),
      request_fields("GET", "/", {{"a", "\x01"}}),
      request_fields("GET", "/", {{"a b", "c"}}),
      request_fields("GET", "/", {{"transfer-encoding", "chunked"}}),
      request_fields("GET", "/", {{"content-length", "1"}}),
      {{":method", "GET"}, {":scheme", "http"}, {":path", "/"}},
  };
  for (const Fields& fields : malformed)
    EXPECT_EQ(client.outcome(client.ask(fields)).reset_code, NGHTTP2_PROTOCOL_ERROR);
  EXPECT_EQ(server->counters().bad_requests, refused.size() + malformed.size());
  EXPECT_EQ(server->counters().requests, 0U);

  const std::size_t undeclared = client.ask(request_fields("PUT", "/"), false);
  client.send_body(undeclared, "12345678901");
  EXPECT_THAT(client.outcome(undeclared).body, HasSubstr("larger than 10 bytes"));
  EXPECT_EQ(client.outcome(client.get("/")).body, "GET /? ");
}

TEST_F(Http2, LargeBodiesCrossWholeInBothDirections) {
  serve();
  Http2Client client{port};
  const std::string body = patterned(5'000'000);
  const std::size_t stream = client.ask(request_fields("PUT", "/a", {{"expect", "100-continue"}}), false);
  client.read_until([&] { return !client.streams[stream].statuses.empty(); });
  client.send_body(stream, body);
  EXPECT_THAT(client.outcome(stream).statuses, ElementsAre(100, 200));
  EXPECT_TRUE(client.outcome(stream).body == "PUT /a? " + body);
}

TEST_F(Http2, ABodyThatIsNotReadStallsNoOtherAndTakesOneWindow) {
  start_at_head({.allows_http2 = true}, [this, echo = after_whole_body([](Exchange& exchange) {
                                                 exchange.reply(200, {}, exchange.request().body);
                                               })](Exchange& exchange) {
    exchange.request().path == "/hold" ? exchanges.put(&exchange) : echo(exchange);
  });
  Http2Client client{port};
  const std::size_t unread = client.ask(request_fields("PUT", "/hold"), false);
  client.send_body(unread, patterned(NGHTTP2_INITIAL_WINDOW_SIZE), false);
  const std::size_t other = client.ask(request_fields("PUT", "/"), false);
  client.send_body(other, patterned(300'000));
  EXPECT_TRUE(client.outcome(other).body == patterned(300'000));
  EXPECT_EQ(client.streams[unread].window, 0U);
  held().reply(401, {}, {});
  EXPECT_THAT(client.outcome(unread).statuses, ElementsAre(401));

  // After the reply, the rest of the body is discarded for a while, and then the client is told to stop.
  client.send_body(unread, patterned(300'000), false);
  server->set_limits({.body_timeout = 10ms});
  client.read_until([&] { return client.streams[unread].reset_code == NGHTTP2_NO_ERROR; });
}

TEST_F(Http2, AReplyThatIsNotTakenStallsNoOtherAndStaysChargedUntilItHasGone) {
  serve();
  Http2Client client{port, 100};
  const std::size_t slow = client.get("/hold");
  Exchange& exchange = held();
  EXPECT_FALSE(exchange.charge_to(accounts));
  EXPECT_TRUE(exchange.reserve_reply(500'000));
  exchange.reply(200, {}, patterned(500'000));
  EXPECT_EQ(client.outcome(client.get("/other")).body, "GET /other? ");
  client.ping();
  EXPECT_EQ(client.streams[slow].body.size(), 100U);
  EXPECT_EQ(used(Resource::unsent_replies), 500'000 - 100 - Charge::uncounted_bytes);
  EXPECT_EQ(used(Resource::connections), 1U);

  client.wire.send(http2_frame(NGHTTP2_WINDOW_UPDATE, 0, slow, big_endian(500'000, 4)));
  EXPECT_TRUE(client.outcome(slow).body == patterned(500'000));
  EXPECT_TRUE(eventually([&] { return used(Resource::unsent_replies) + used(Resource::connections) == 0; }));
}

TEST_F(Http2, AShortReplyOvertakesALongOne) {
  serve();
  Http2Client client{port};
  const std::size_t download = client.get("/hold");
  held().reply(200, {}, std::string(30'000'000, 'x'));  // NOLINT(bugprone-string-constructor): it is meant
  client.read_until([&] { return !client.streams[download].body.empty(); });
  client.outcome(client.get("/short"));
  EXPECT_LT(client.streams[download].body.size(), 15'000'000U);
}

TEST_F(Http2, AStreamedReplyArrivesPieceByPieceAndAWriterWaitsForItsClient) {
  serve();
  Http2Client client{port};
  const std::size_t stream = client.get("/hold");
  Exchange& exchange = held();
  exchange.begin(200, {});
  client.read_until([&] { return !client.streams[stream].statuses.empty(); });
  EXPECT_TRUE(exchange.send("first"));
  client.read_until([&] { return client.streams[stream].body == "first"; });

  const std::string body = patterned(12'000'000);
  const std::jthread writer{[&] {
    EXPECT_TRUE(exchange.write(body));
    EXPECT_LT(exchange.unsent(), 600'000U);
    exchange.end("last");
  }};
  EXPECT_TRUE(client.outcome(stream).body == "first" + body + "last");
}

TEST_F(Http2, RepliesThatFailAreResetAndThoseWithoutABodyEndWithTheirHead) {
  serve();
  Http2Client client{port};
  std::size_t stream = client.get("/hold");
  held().abort();
  EXPECT_EQ(client.outcome(stream).reset_code, NGHTTP2_INTERNAL_ERROR);

  stream = client.get("/hold");
  Exchange& too_short = held();
  too_short.begin(200, {}, 5);
  too_short.end("abc");
  EXPECT_EQ(client.outcome(stream).reset_code, NGHTTP2_INTERNAL_ERROR);
  EXPECT_EQ(client.outcome(stream).body, "abc");
  EXPECT_THAT(log->lines.take(), HasSubstr("2 bytes short"));

  stream = client.get("/hold");
  const std::array<Header, 1> invalid{{{"A", "b\r\nc"}}};
  held().reply(200, invalid, "secret");
  EXPECT_THAT(client.outcome(stream).body, HasSubstr("500 Internal Server Error"));

  stream = client.ask(request_fields("HEAD", "/hold"));
  Exchange& head = held();
  head.begin(200, {}, 5);
  EXPECT_EQ(client.outcome(stream).fields, (Fields{{"content-length", "5"}}));
  EXPECT_EQ(client.outcome(stream).body, "");
  head.end();
  EXPECT_EQ(server->counters().reset_streams, 0U);
}

TEST_F(Http2, AResetOrAClosedConnectionIsAClientThatHasGone) {
  serve();
  Http2Client client{port, 0};
  const std::size_t stream = client.get("/hold");
  Exchange& reset = held();
  client.get("/hold");
  Exchange& other = held();
  reset.begin(200, {});
  const std::jthread writer{[&] {
    EXPECT_FALSE(reset.write(patterned(1'000'000)));
    reset.end();
  }};
  client.wire.send(reset_frame(stream));
  client.ping();
  EXPECT_EQ(other.client_state(), ClientState::connected);
  EXPECT_EQ(server->counters().reset_streams, 1U);

  EXPECT_FALSE(other.charge_to(accounts));
  client.wire.half_close();
  EXPECT_TRUE(eventually([&] { return other.client_state() == ClientState::gone; }));
  other.reply(200, {}, patterned(100'000));
  EXPECT_EQ(used(Resource::connections), 0U);
}

TEST_F(Http2, EachStreamIsChargedAndGivesWayAsARequestDoes) {
  std::deque<QueueWatcher> watchers;
  start_at_head({.allows_http2 = true}, [&](Exchange& exchange) {
    if (exchange.charge_to(accounts)) {
      exchange.reject({503, "full"});
    } else {
      exchange.watch(watchers.emplace_back(exchange));
    }
  });
  Http2Client client{port};
  for (int count = 0; count < 91; ++count) client.get("/");
  EXPECT_THAT(client.outcome(181).body, HasSubstr("full"));

  const auto neighbour = budget->open({"good", 1});
  std::deque<Charge> charges;
  for (int count = 0; count < 10; ++count) EXPECT_FALSE(charges.emplace_back([] {}).open(neighbour, 0));
  EXPECT_THAT(client.outcome(179).body, HasSubstr("gave way"));
  charges.clear();

  client.ping();
  const std::size_t before = used(Resource::connections);
  client.wire.send(reset_frame(1));
  client.ping();
  EXPECT_EQ(used(Resource::connections), before - 1);
  server.reset();
  EXPECT_EQ(used(Resource::connections), 0U);
}

TEST_F(Http2, AClientThatDoesNotTakeItsRefusalsHoldsFewOfThem) {
  std::deque<Charge> charges;
  while (!charges.emplace_back([] {}).open(accounts, 0)) {
  }
  start_at_head({.allows_http2 = true}, [this](Exchange& exchange) {
    EXPECT_EQ(exchange.charge_to(accounts), Resource::connections);
    exchange.reply(503, {}, patterned(30'000));
  });
  Http2Client deaf{port, 0};
  Http2Client listening{port};
  for (int count = 0; count < 10; ++count) {
    deaf.get("/");
    EXPECT_EQ(listening.outcome(listening.get("/")).body.size(), 30'000U);
  }
  deaf.ping();
  EXPECT_EQ(std::ranges::count_if(deaf.streams, [](const auto& entry) { return entry.second.reset_code.has_value(); }),
            8);
}

TEST_F(Http2, StreamsAreLimitedAndSoAreResetOnesWhoseHandlersStillRun) {
  serve({.max_streams = 2});
  Http2Client client{port};
  std::vector<Exchange*> running;
  for (int round = 0; round < 2; ++round) {
    const std::array open{client.get("/hold"), client.get("/hold")};
    running.insert(running.end(), {&held(), &held()});
    EXPECT_EQ(client.outcome(client.get("/")).reset_code, NGHTTP2_REFUSED_STREAM);
    for (const std::size_t stream : open) client.wire.send(reset_frame(stream));
  }
  EXPECT_EQ(client.outcome(client.get("/")).reset_code, NGHTTP2_REFUSED_STREAM);
  for (Exchange* exchange : running) exchange->abort();
  client.ping();
  EXPECT_EQ(client.outcome(client.get("/")).body, "GET /? ");
}

TEST_F(Http2, AFloodOfResetsEndsTheConnectionAfterItsOpenRequests) {
  serve();
  Http2Client client{port};
  client.get("/hold");
  std::string flood;
  for (std::size_t stream = 3; stream < 1800; stream += 2)
    flood += head_frames(stream, request_fields("GET", "/hold"), false) + reset_frame(stream);
  client.wire.send(flood);
  client.read_until([&] { return !client.go_aways.empty(); });
  EXPECT_EQ(client.go_aways[0].code, NGHTTP2_ENHANCE_YOUR_CALM);
  held().reply(200, {}, "kept");
  EXPECT_EQ(client.outcome(1).body, "kept");
  EXPECT_EQ(client.wire.read_to_end(), WireClient::Ending::orderly);
}

TEST_F(Http2, SlowBodiesAndRepliesTimeOutAloneAndASlowHeadEndsTheConnection) {
  serve({.header_timeout = 50ms, .body_timeout = 50ms, .write_timeout = 50ms});
  Http2Client client{port, 100};
  const std::size_t waiting = client.get("/hold");
  EXPECT_THAT(client.outcome(client.ask(request_fields("PUT", "/"), false)).statuses, ElementsAre(408));
  EXPECT_EQ(client.outcome(client.get("/" + std::string(200, 'a'))).reset_code, NGHTTP2_INTERNAL_ERROR);
  held().reply(200, {}, "late");
  EXPECT_EQ(client.outcome(waiting).body, "late");

  client.wire.send(http2_frame(NGHTTP2_HEADERS, 0, client.next_stream, "\x82"));
  EXPECT_EQ(client.wire.read_to_end(), WireClient::Ending::reset);
  EXPECT_EQ(server->counters().timeouts, 3U);
}

TEST_F(Http2, AnIdleConnectionIsToldWhenItTimesOutOrMustMakeRoom) {
  serve({.max_connections = 1});
  Http2Client first{port};
  first.outcome(first.get("/"));
  Http2Client second{port};
  second.outcome(second.get("/"));
  server->set_limits({.idle_timeout = 20ms});
  for (Http2Client* client : {&first, &second}) {
    client->read_until([&] { return !client->go_aways.empty(); });
    EXPECT_THAT(client->go_aways, ElementsAre(Http2Client::GoAway{1, NGHTTP2_NO_ERROR}));
    EXPECT_EQ(client->wire.read_to_end(), WireClient::Ending::orderly);
  }
}

TEST_F(Http2, AShutdownAnswersEveryStreamUpToTheLastThatItNames) {
  serve({.shutdown_grace = 1h});
  Http2Client client{port};
  const std::size_t running = client.get("/hold");
  Exchange& exchange = held();
  const std::size_t events_stream = client.get("/hold");
  Exchange& endless = held();
  endless.begin(200, {});
  endless.end_at_shutdown([&endless] { endless.end(); });

  server->begin_shutdown();
  EXPECT_TRUE(client.outcome(events_stream).has_ended);
  client.read_until([&] { return client.go_aways.size() == 1; });
  const std::size_t on_its_way = client.get("/");
  EXPECT_EQ(client.outcome(on_its_way).body, "GET /? ");

  server->set_limits({.shutdown_grace = 10ms});
  client.read_until([&] { return client.go_aways.size() == 2; });
  EXPECT_EQ(client.go_aways[1], (Http2Client::GoAway{on_its_way, NGHTTP2_NO_ERROR}));
  client.get("/hold");
  client.ping();
  EXPECT_EQ(exchanges.size(), 0U);
  exchange.reply(200, {}, patterned(3'000'000));
  EXPECT_TRUE(client.outcome(running).body == patterned(3'000'000));
  EXPECT_TRUE(server->wait_until_closed(Clock::now() + patience));
}

TEST_F(Http2, ManyThreadsAnswerTheStreamsOfOneConnection) {
  serve();
  constexpr std::size_t each = 200;
  std::array<std::jthread, 4> workers;
  for (std::jthread& worker : workers) {
    worker = std::jthread{[this] {
      for (std::size_t count = 0; count < each; ++count) {
        Exchange& exchange = held();
        exchange.reply(200, {}, exchange.request().query);
      }
    }};
  }
  Http2Client client{port};
  for (std::size_t round = 0; round < each * workers.size() / 100; ++round) {
    const std::size_t first = client.next_stream;
    for (int count = 0; count < 100; ++count) client.get("/hold?" + std::to_string(client.next_stream));
    for (std::size_t stream = first; stream < client.next_stream; stream += 2) {
      EXPECT_EQ(client.outcome(stream).body, std::to_string(stream));
    }
  }
}

}  // namespace
}  // namespace reeve::http
