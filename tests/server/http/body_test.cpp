// An exchange is announced at the end of its head, and its owner decides when the body is read.
#include <gmock/gmock.h>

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
