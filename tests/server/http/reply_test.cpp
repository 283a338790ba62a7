#include <array>

#include "tests/server/http/harness.hpp"

namespace reeve::http {

using namespace std::chrono_literals;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class Replies : public HttpTest {
 protected:
  void SetUp() override {
    start();
    client.connect(port);
  }

  Exchange& ask(const std::string& request = get("/hold")) {
    client.send(request);
    return held();
  }

  /// Shows that the connection is alive and that the last reply left no stray bytes.
  void expect_next_request_works() {
    client.send(get("/next"));
    EXPECT_EQ(client.read_reply().body, "GET /next? ");
  }

  static constexpr std::size_t more_than_the_kernel_takes = 12'000'000;
  WireClient client;
};

TEST_F(Replies, AreFramedByTheLayerAlone) {
  const std::array<Header, 5> headers{
      {{"X-A", "1"}, {"content-length", "99"}, {"Transfer-Encoding", "gzip"}, {"Date", "never"}, {"X-A", "2"}}};
  ask().reply(404, headers, "gone");
  EXPECT_THAT(client.read_reply().head,
              ContainsRegex("^HTTP/1.1 404 Not Found\r\nDate: [A-Z][a-z]{2}, [0-9]{2} [A-Z][a-z]{2} [0-9]{4} [0-9:]{8} "
                            "GMT\r\nX-A: 1\r\nX-A: 2\r\nContent-Length: 4\r\n\r\n$"));
  expect_next_request_works();
}

TEST_F(Replies, HaveNoBodyWhereNoneBelongs) {
  const std::string head = "HEAD /hold HTTP/1.1\r\nHost: h\r\n\r\n";
  ask(head).reply(200, {}, "12345");
  EXPECT_THAT(client.read_head().head, HasSubstr("Content-Length: 5\r\n"));
  ask(head).reply(200, std::array{Header{"Content-Length", "77"}}, {});
  EXPECT_THAT(client.read_head().head, HasSubstr("Content-Length: 77\r\n"));

  Exchange& streamed = ask(head);
  streamed.begin(200, {});
  EXPECT_TRUE(streamed.write("text"));
  streamed.end("more");
  EXPECT_EQ(client.read_head().status, 200);

  for (const int status : {204, 304}) {
    ask().reply(status, {}, "text");
    EXPECT_THAT(client.read_head().head, Not(HasSubstr("Content-Length")));
  }
  expect_next_request_works();
}

TEST_F(Replies, ThatAreInvalidBecomeALogged500) {
  const std::vector<std::pair<int, Header>> cases{{200, {"X", "a\r\nEvil: 1"}}, {200, {"X", "a\nEvil: 1"}},
                                                  {200, {"X", {"Evil\0", 5}}},  {200, {"Evil: 1\r\nX", "a"}},
                                                  {200, {"", "Evil"}},          {101, {"X", "Evil"}}};
  for (const auto& [status, header] : cases) {
    for (const bool streams : {false, true}) {
      client = WireClient{port};
      Exchange& exchange = ask();
      if (streams) {
        exchange.begin(status, {&header, 1});
        EXPECT_FALSE(exchange.write("Evil"));
        exchange.end("Evil");
      } else {
        exchange.reply(status, {&header, 1}, "Evil");
      }
      client.read_to_end();
      EXPECT_THAT(client.rest, Not(HasSubstr("Evil")));
      EXPECT_EQ(client.read_reply().status, 500);
      EXPECT_THAT(log->lines.take(), HasSubstr("GET /hold became a 500"));
    }
  }
}

TEST_F(Replies, CloseWhenEitherSideSaysSo) {
  const auto expect_closed = [&] {
    EXPECT_THAT(client.read_reply().head, HasSubstr("Connection: close\r\n"));
    EXPECT_EQ(client.read_to_end(), WireClient::Ending::orderly);
    EXPECT_EQ(client.rest, "");
    client = WireClient{port};
  };
  client.send(get("/", "Connection: close\r\n") + get("/ignored"));
  expect_closed();
  client.send("GET / HTTP/1.0\r\n\r\n");
  expect_closed();
  ask().reply(200, std::array{Header{"connection", "x, Close"}}, "text");
  expect_closed();

  client.send("GET / HTTP/1.0\r\nConnection: Keep-Alive\r\n\r\n");
  EXPECT_THAT(client.read_reply().head, HasSubstr("Connection: keep-alive\r\n"));
  expect_next_request_works();
}

TEST_F(Replies, DoNotWaitForASlowReader) {
  const std::string body = patterned(more_than_the_kernel_takes);
  ask().reply(200, {}, body);
  EXPECT_TRUE(client.read_reply().body == body);

  Exchange& exchange = ask();
  exchange.begin(200, {});
  exchange.end(body);
  EXPECT_TRUE(client.read_reply().body == body);
  expect_next_request_works();
}

TEST_F(Replies, AreStreamedInChunksAsTheyAreWritten) {
  Exchange& exchange = ask();
  exchange.begin(200, {});
  EXPECT_THAT(client.read_head().head, HasSubstr("Transfer-Encoding: chunked\r\n"));
  EXPECT_TRUE(exchange.write("0123456789"));
  EXPECT_EQ(client.read_exactly(15), "a\r\n0123456789\r\n");
  EXPECT_TRUE(exchange.write(""));
  exchange.end("z");
  EXPECT_EQ(client.read_exactly(11), "1\r\nz\r\n0\r\n\r\n");
  expect_next_request_works();
}

TEST_F(Replies, AreStreamedUntilTheCloseToAnOldClient) {
  Exchange& exchange = ask("GET /hold HTTP/1.0\r\nConnection: keep-alive\r\n\r\n");
  exchange.begin(200, {});
  exchange.write("ab");
  exchange.end("c");
  EXPECT_THAT(client.read_head().head, HasSubstr("Connection: close\r\n"));
  EXPECT_EQ(client.read_to_end(), WireClient::Ending::orderly);
  EXPECT_EQ(client.rest, "abc");
}

TEST_F(Replies, KeepToTheirDeclaredLength) {
  Exchange& longer = ask();
  longer.begin(200, {}, 3);
  EXPECT_TRUE(longer.write("ab"));
  EXPECT_FALSE(longer.write("cd"));
  longer.end("e");
  EXPECT_EQ(client.read_reply().body, "abc");

  Exchange& shorter = ask();
  shorter.begin(200, {}, 3);
  shorter.end("a");
  EXPECT_EQ(client.read_to_end(), WireClient::Ending::reset);
  EXPECT_THAT(log->lines.take(), HasSubstr("2 bytes short"));
}

TEST_F(Replies, ThatAreAbortedCannotPassForWhole) {
  Exchange& exchange = ask("GET /hold HTTP/1.0\r\n\r\n");
  exchange.begin(200, {});
  exchange.write("ab");
  exchange.abort();
  EXPECT_EQ(client.read_to_end(), WireClient::Ending::reset);
}

TEST_F(Replies, StreamMoreThanTheBufferToAClientThatReads) {
  const std::string body = patterned(more_than_the_kernel_takes);
  Exchange& exchange = ask();
  const std::jthread worker{[&] {
    exchange.begin(200, {});
    for (std::size_t at = 0; at < body.size(); at += 700'001) EXPECT_TRUE(exchange.write(body.substr(at, 700'001)));
    exchange.end();
  }};
  EXPECT_TRUE(client.read_reply().body == body);
  expect_next_request_works();
}

TEST_F(Replies, BlockAStreamOnlyUntilTheWriteTimeOut) {
  server->set_limits({.write_timeout = 50ms});
  Exchange& exchange = ask();
  exchange.begin(200, {});
  EXPECT_FALSE(exchange.write(patterned(more_than_the_kernel_takes)));
  EXPECT_EQ(exchange.client_state(), ClientState::gone);
  exchange.end();
  EXPECT_EQ(server->counters().timeouts, 1U);
  EXPECT_EQ(client.read_to_end(), WireClient::Ending::reset);
}

TEST_F(Replies, StopBlockingWhenTheClientResets) {
  Exchange& exchange = ask();
  exchange.begin(200, {});
  const std::jthread worker{[&] {
    EXPECT_FALSE(exchange.write(patterned(more_than_the_kernel_takes)));
    exchange.end();
  }};
  client.read_exactly(1000);
  client.reset();
}

TEST_F(Replies, Are500WhenTheHandlerThrows) {
  start({}, [](Exchange&) { throw std::runtime_error{"broken"}; });
  client = WireClient{port};
  client.send(get("/a"));
  EXPECT_EQ(client.read_reply().status, 500);
  EXPECT_EQ(log->lines.take(), "GET /a failed: broken");
}

}  // namespace reeve::http
