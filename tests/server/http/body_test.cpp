// An exchange is announced at the end of its head, and its owner decides when the body is read.
#include <gmock/gmock.h>

#include "server/http/budget.hpp"
#include "tests/server/http/harness.hpp"

namespace reeve::http {
namespace {

using testing::HasSubstr;

/// Pauses after every part of the body, and reports what it hears.
class PausingReader final : public BodyReader {
 public:
  Flow body_grew() noexcept override {
    heard.put("grew");
    return Flow::pause;
  }
  void body_ended() override { heard.put("ended"); }
  void body_failed(const Rejection& rejection) noexcept override { heard.put(std::to_string(rejection.status)); }

  Mailbox<std::string> heard;
};

class Bodies : public HttpTest {
 protected:
  void SetUp() override {
    start_at_head({}, [this](Exchange& exchange) { exchanges.put(&exchange); });
    client.connect(port);
  }

  Exchange& announce(std::size_t length, const std::string& more_headers = {}) {
    client.send("PUT / HTTP/1.1\r\nHost: h\r\nContent-Length: " + std::to_string(length) + "\r\n" + more_headers +
                "\r\n");
    return held();
  }

  const std::shared_ptr<PausingReader> reader = std::make_shared<PausingReader>();
  WireClient client;
};

TEST_F(Bodies, AreNotInvitedWhenTheAnswerComesFirst) {
  Exchange& exchange = announce(1000, "Expect: 100-continue\r\n");
  EXPECT_TRUE(exchange.has_unread_body());
  exchange.reply(401, {}, "no");
  const WireReply reply = client.read_reply();
  EXPECT_EQ(reply.status, 401);
  EXPECT_THAT(reply.head, HasSubstr("Connection: close"));
  EXPECT_EQ(client.read_to_end(), WireClient::Ending::orderly);
  EXPECT_EQ(server->counters().requests, 1U);
}

TEST_F(Bodies, ThatCameWithTheHeadLeaveTheConnectionOpen) {
  client.send("PUT / HTTP/1.1\r\nHost: h\r\nContent-Length: 2\r\n\r\nab" + get("/next"));
  Exchange& exchange = held();
  EXPECT_FALSE(exchange.has_unread_body());
  EXPECT_EQ(exchange.request().body, "ab");
  exchange.reply(401, {}, {});
  Exchange& next = held();
  EXPECT_EQ(next.request().path, "/next");
  next.abort();
}

TEST_F(Bodies, WaitWithoutATimeOutWhileTheyArePaused) {
  server->set_limits({.body_timeout = std::chrono::hours(1)});
  Exchange& exchange = announce(5);
  client.send("ab");
  exchange.read_body(reader);
  EXPECT_EQ(reader->heard.take(), "grew");
  EXPECT_EQ(exchange.take_body().view(), "ab");

  client.send("cde");
  server->set_limits({.body_timeout = {}});
  settle();
  EXPECT_EQ(reader->heard.size(), 0U);
  EXPECT_EQ(exchange.request().body, "");

  server->set_limits({});
  settle();
  exchange.read_body(reader);
  EXPECT_EQ(reader->heard.take(), "ended");
  exchange.reply(200, {}, exchange.request().body);
  EXPECT_EQ(client.read_reply().body, "cde");
}

TEST_F(Bodies, HaveALimitForEachExchange) {
  server->set_limits({.max_body_size = 3});
  settle();
  client.send("PUT / HTTP/1.1\r\nHost: h\r\nContent-Length: 5\r\n\r\nabcde");
  Exchange& raised = held();
  EXPECT_EQ(raised.limit_body(std::nullopt).value().status, 413);
  EXPECT_FALSE(raised.limit_body(5));
  raised.read_body(reader);
  EXPECT_EQ(reader->heard.take(), "ended");
  raised.reply(200, {}, raised.request().body);
  EXPECT_EQ(client.read_reply().body, "abcde");

  client.send("PUT / HTTP/1.1\r\nHost: h\r\nContent-Length: 2\r\n\r\nab");
  Exchange& lowered = held();
  EXPECT_EQ(lowered.limit_body(1).value().reason, "the body is larger than 1 bytes");
  lowered.reply(413, {}, {});
  EXPECT_EQ(client.read_reply().status, 413);
  EXPECT_EQ(server->counters().bad_requests, 1U);

  client.send("PUT / HTTP/1.1\r\nHost: h\r\nTransfer-Encoding: chunked\r\n\r\n6\r\nabcdef\r\n");
  Exchange& chunked = held();
  EXPECT_FALSE(chunked.limit_body(5));
  chunked.read_body(reader);
  EXPECT_EQ(reader->heard.take(), "413");
  chunked.abort();
}

TEST_F(Bodies, ThatAreTakenInPiecesMayBeLargerThanTheAccount) {
  const auto budget = std::make_shared<Budget>(Budget::Totals{.request_bodies = 1'000'000}, Logger{});
  const auto accounts = budget->open({"files", 1});
  Charge other{[] {}};
  ASSERT_FALSE(other.open(accounts, 0));
  ASSERT_TRUE(other.hold_bytes(Resource::request_bodies, Charge::uncounted_bytes + 1));

  const std::string body = patterned(20'000'000);
  Exchange& exchange = announce(body.size());
  EXPECT_FALSE(exchange.charge_to(accounts));
  EXPECT_FALSE(exchange.limit_body(body.size()));
  const std::jthread sender{[&] { client.send(body); }};
  std::string taken;
  std::string heard;
  do {
    exchange.read_body(reader);
    heard = reader->heard.take();
    taken += exchange.take_body().view();
  } while (heard == "grew");
  EXPECT_EQ(heard, "ended");
  EXPECT_TRUE(taken == body);
  exchange.abort();
}

TEST_F(Bodies, OfEndlessRepliesMoveToANewerVersionAndEndAtAShutdown) {
  const auto budget = std::make_shared<Budget>(Budget::Totals{}, Logger{});
  const auto older = budget->open({"news", 1});
  const auto newer = budget->open({"news", 2});
  client.send(get("/"));
  Exchange& exchange = held();
  EXPECT_FALSE(exchange.charge_to(older));
  exchange.begin(200, {});
  EXPECT_FALSE(exchange.charge_to(newer));
  EXPECT_EQ(budget->statements().at(0).accounts.at(1).used, 1U);
  EXPECT_TRUE(exchange.reserve_reply(1'000'000));
  EXPECT_TRUE(exchange.reserve_reply(1));
  EXPECT_EQ(budget->statements().at(2).used, 0U);

  Mailbox<bool> told;
  exchange.end_at_shutdown([&told] { told.put(true); });
  settle();
  EXPECT_EQ(told.size(), 0U);
  server->begin_shutdown();
  told.take();
  exchange.end_at_shutdown([&exchange] { exchange.end("last"); });
  EXPECT_EQ(client.read_reply().body, "last");
}

TEST_F(Bodies, FailWhenTheClientHasGoneDuringAPause) {
  Exchange& exchange = announce(5);
  client.reset();
  ASSERT_TRUE(eventually([&] { return exchange.client_state() == ClientState::gone; }));
  exchange.read_body(reader);
  EXPECT_EQ(reader->heard.take(), "400");
  exchange.abort();
}

TEST_F(Bodies, OfRepliesAreSentWithoutBlockingAndSayWhenThereIsRoom) {
  const std::string body = patterned(12'000'000);
  client.send(get("/"));
  Exchange& exchange = held();
  exchange.begin(200, {}, body.size());
  EXPECT_TRUE(exchange.send(body));
  EXPECT_GT(exchange.unsent(), 0U);

  Mailbox<std::size_t> unsent;
  exchange.when_sent(0, [&] {
    unsent.put(exchange.unsent());
    exchange.end();
  });
  settle();
  EXPECT_EQ(unsent.size(), 0U);
  EXPECT_TRUE(client.read_reply().body == body);
  EXPECT_EQ(unsent.take(), 0U);
}

TEST(BodyBuffers, KeepTheirBytesAsTheyGrowAndAreSurrounded) {
  const std::string body = patterned(5'000'000);
  BodyBuffer buffer;
  for (std::size_t at = 0; at < body.size(); at += 30'001) buffer.append(std::string_view{body}.substr(at, 30'001));
  EXPECT_TRUE(buffer.view() == body);

  const char* place = buffer.view().data();
  EXPECT_TRUE(buffer.surround("<<>", 2) == "<<" + body + ">");
  EXPECT_EQ(buffer.view().data(), place);

  const std::string huge_head(2'000'000, 'h');
  EXPECT_TRUE(buffer.surround(huge_head + "!", huge_head.size()) == huge_head + body + "!");
  EXPECT_TRUE(buffer.view() == body);
}

}  // namespace
}  // namespace reeve::http
