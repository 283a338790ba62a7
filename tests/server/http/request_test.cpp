#include "tests/server/http/harness.hpp"

namespace reeve::http {

using testing::HasSubstr;
using Requests = HttpTest;

TEST_F(Requests, ReachTheHandlerWhole) {
  start();
  WireClient client{port};
  client.send("POST /a/../hold?x=%20&y HTTP/1.1\r\nHost: h\r\nX-A:  one \r\nx-a: two\r\nContent-Length: 3\r\n\r\nabc");
  Exchange& exchange = held();
  const Request& request = exchange.request();
  EXPECT_EQ(request.method, "POST");
  EXPECT_EQ(request.target, "/a/../hold?x=%20&y");
  EXPECT_EQ(request.query, "x=%20&y");
  EXPECT_EQ(request.header("X-a"), "one");
  EXPECT_EQ(request.header("X-B"), std::nullopt);
  EXPECT_EQ(request.headers.size(), 4U);
  EXPECT_FALSE(request.wants_close);
  EXPECT_EQ(exchange.peer().address, "127.0.0.1");
  EXPECT_EQ(exchange.peer().uid, std::nullopt);
  exchange.reply(200, {}, request.body);
  EXPECT_EQ(client.read_reply().body, "abc");
}

TEST_F(Requests, HaveOneSpellingOfTheirPath) {
  start();
  WireClient client{port};
  const std::vector<std::pair<std::string, std::string>> cases{
      {"/", "/"},
      {"//a///b", "/a/b"},
      {"/a/", "/a/"},
      {"/a/./b/.", "/a/b/"},
      {"/a/b/..", "/a/"},
      {"/a/..", "/"},
      {"/a//../b", "/b"},
      {"/a/%2e%2E/b", "/b"},
      {"/a/..;x=1/b", "/b"},
      {"/a;x/;y/b;jsessionid=1", "/a/b"},
      {"/%57EB-INF/a%20b+c", "/WEB-INF/a b+c"},
      {"/%252e%252e/%3B", "/%2e%2e/;"},
      {"/.../..a", "/.../..a"},
      {"HTTP://other:80/a/./b", "/a/b"},
      {"http://other", "/"},
      {"http://[::1]", "/"},
      {"http://[::1]:80/a", "/a"},
  };
  for (const auto& [target, path] : cases) {
    client.send(get(target + "?q=/../%2f"));
    EXPECT_EQ(client.read_reply().body, "GET " + path + "?q=/../%2f ") << target;
  }
  client.send("OPTIONS * HTTP/1.1\r\nHost: h\r\n\r\n");
  EXPECT_EQ(client.read_reply().body, "OPTIONS /? ");
}

TEST_F(Requests, TakeTheirHostFromAnAbsoluteTarget) {
  start();
  WireClient client{port};
  client.send(get("http://other:81/hold"));
  Exchange& exchange = held();
  EXPECT_EQ(exchange.request().header("Host"), "other:81");
  exchange.abort();
}

TEST_F(Requests, ThatBreakTheRulesAreRefusedAndEndTheConnection) {
  start({.max_header_size = 300, .max_body_size = 10});
  const std::string post = "POST / HTTP/1.1\r\nHost: h\r\n";
  const std::string chunked = post + "Transfer-Encoding: chunked\r\n\r\n";
  const std::string padded_chunk = "1;" + std::string(200, 'a') + "\r\na\r\n";
  const std::vector<std::pair<std::string, int>> cases{
      {get("/a%2fb"), 400},
      {get("/a%00"), 400},
      {get("/a%2"), 400},
      {get("/a%-1"), 400},
      {get("/.."), 400},
      {get("/a/%2e%2e/..;/b"), 400},
      {get("/a#b"), 400},
      {get("a"), 400},
      {get("*"), 400},
      {get("ftp://h/a"), 400},
      {get("http://user@h/a"), 400},
      {"GET / HTTP/1.1\r\n\r\n", 400},
      {"GET / HTTP/1.1\r\nHost: a/b\r\n\r\n", 400},
      {"GET / HTTP/1.1\r\nHost: h:x\r\n\r\n", 400},
      {"GET / HTTP/1.1\r\nHost: h:1:2\r\n\r\n", 400},
      {"GET / HTTP/1.1\r\nHost: [::1\r\n\r\n", 400},
      {get("http://:80/a"), 400},
      {"CONNECT / HTTP/1.1\r\nHost: h\r\n\r\n", 400},
      {"GET / HTTP/1.1\nHost: h\n\n", 400},
      {"GET /\r\n", 400},
      {"GET /\r\n\r\n", 400},
      {"GET / \r\n\r\n", 400},
      {"GET / HTTP/2.0\r\nHost: h\r\n\r\n", 400},
      {get("/", "Host: test\r\n"), 400},
      {get("/", "Name : value\r\n"), 400},
      {get("/", "Name: a\rb\r\n"), 400},
      {get("/", "Name: a\nb\r\n"), 400},
      {get("/", "Expect: more\r\n"), 417},
      {post + "Content-Length: 1\r\nContent-Length: 2\r\n\r\nab", 400},
      {post + "Content-Length: +1\r\n\r\na", 400},
      {post + "Content-Length: 18446744073709551617\r\n\r\na", 400},
      {post + "Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n", 400},
      {post + "Transfer-Encoding: chunked\r\nContent-Length: 1\r\n\r\n0\r\n\r\n", 400},
      {post + "Transfer-Encoding: identity\r\nContent-Length: 1\r\n\r\na", 400},
      {post + "Transfer-Encoding: chunked, gzip\r\n\r\n", 400},
      {post + "Transfer-Encoding: gzip, chunked\r\n\r\n0\r\n\r\n", 501},
      {"POST / HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n", 400},
      {chunked + "z\r\n", 400},
      {chunked + "1\r\nab\r\n0\r\n\r\n", 400},
      {chunked + "1\na\r\n0\r\n\r\n", 400},
      {chunked + "1;a=\"\n\"\r\na\r\n0\r\n\r\n", 400},
      {chunked + "10000000000000001\r\na\r\n0\r\n\r\n", 400},
      {chunked + "1;" + std::string(400, 'a'), 431},
      {chunked + "0\r\nName: " + std::string(400, 'a'), 431},
      {chunked + "0\r\nName: " + std::string(400, 'a') + "\r\n\r\n", 431},
      {chunked + padded_chunk + padded_chunk + "0\r\n\r\n", 431},
      {chunked + "6\r\nabcdef\r\n5\r\n", 413},
      {post + "Content-Length: 11\r\nExpect: 100-continue\r\n\r\n", 413},
      {get("/" + std::string(300, 'a')), 414},
      {get("/", "Name: " + std::string(300, 'a') + "\r\n"), 431},
  };
  for (const auto& [bytes, status] : cases) {
    SCOPED_TRACE(bytes);
    WireClient client{port};
    client.send(bytes);
    const WireReply reply = client.read_reply();
    EXPECT_EQ(reply.status, status);
    EXPECT_THAT(reply.head, HasSubstr("Connection: close"));
    EXPECT_EQ(client.read_to_end(), WireClient::Ending::orderly);
    EXPECT_EQ(client.rest, "");
  }
  EXPECT_EQ(server->counters().requests, 0U);
  EXPECT_EQ(server->counters().bad_requests, cases.size());
}

TEST_F(Requests, DoNotTakeProxyConnectionForConnection) {
  start();
  WireClient client{port};
  client.send(get("/", "Proxy-Connection: close\r\n") + "GET / HTTP/1.0\r\nProxy-Connection: keep-alive\r\n\r\n");
  EXPECT_THAT(client.read_reply().head, testing::Not(HasSubstr("Connection: close")));
  EXPECT_THAT(client.read_reply().head, HasSubstr("Connection: close"));
}

TEST_F(Requests, MayFillTheLimitsExactly) {
  const std::string head = "POST / HTTP/1.1\r\nHost: h\r\nContent-Length: 3\r\n\r\n";
  start({.max_header_size = head.size(), .max_body_size = 3});
  WireClient client{port};
  client.send(head + "abc");
  EXPECT_EQ(client.read_reply().status, 200);
  server->set_limits({.max_header_size = head.size() - 1});
  settle();
  client.send(head + "abc");
  EXPECT_EQ(client.read_reply().status, 431);
}

TEST_F(Requests, MayArriveAByteAtATime) {
  start();
  WireClient client{port};
  const std::string chunked = "\r\nPUT /a HTTP/1.1\r\nHost: h\r\nTransfer-Encoding: chunked\r\n\r\n";
  for (const auto& [body, text] : {std::pair{"2;x=y\r\nab\r\n1\r\nc\r\n0\r\nT: 1\r\n\r\n", "abc"}, {"0\r\n\r\n", ""}}) {
    for (const char byte : chunked + body) {
      client.send({&byte, 1});
      settle();
    }
    EXPECT_EQ(client.read_reply().body, std::string{"PUT /a? "} + text);
  }
}

TEST_F(Requests, DoNotShowTrailersAsHeaders) {
  start();
  WireClient client{port};
  client.send("PUT /hold HTTP/1.1\r\nHost: h\r\nTransfer-Encoding: chunked\r\n\r\n0\r\nX-User: root\r\n\r\n");
  Exchange& exchange = held();
  EXPECT_EQ(exchange.request().header("X-User"), std::nullopt);
  exchange.abort();
}

TEST_F(Requests, AreInvitedToSendALargeBody) {
  start();
  WireClient client{port};
  const std::string body = patterned(3'000'000);
  client.send("PUT /a HTTP/1.1\r\nHost: h\r\nExpect: 100-Continue\r\nContent-Length: 3000000\r\n\r\n");
  EXPECT_EQ(client.read_head().status, 100);
  client.send(body);
  EXPECT_TRUE(client.read_reply().body == "PUT /a? " + body);
}

TEST_F(Requests, GetTheirRefusalThoughTheyGoOnSending) {
  start({.max_body_size = 10});
  WireClient client{port};
  client.send("PUT / HTTP/1.1\r\nHost: h\r\nContent-Length: 8000000\r\n\r\n" + std::string(8'000'000, 'x'));
  EXPECT_THAT(client.read_reply().body, HasSubstr("larger than 10 bytes"));
}

TEST_F(Requests, ThatBreakOffNeverReachTheHandler) {
  start();
  const std::string whole = "PUT / HTTP/1.1\r\nHost: h\r\nContent-Length: 2\r\n\r\nab";
  for (std::size_t size = 1; size < whole.size(); ++size) {
    WireClient resetting{port};
    resetting.send(whole.substr(0, size));
    resetting.reset();
    WireClient ending{port};
    ending.send(whole.substr(0, size));
    ending.half_close();
    EXPECT_EQ(ending.read_reply().status, 400);
  }
  EXPECT_TRUE(eventually([&] { return server->counters().open_connections == 0; }));
  EXPECT_EQ(server->counters().requests, 0U);
}

TEST_F(Requests, InAPipelineAreHandedOutOneAtATime) {
  start();
  WireClient client{port};
  client.send(get("/hold?1") + get("/hold?2") + get("/last"));
  for (int turn = 0; turn < 2; ++turn) {
    Exchange& exchange = held();
    settle();
    EXPECT_EQ(exchanges.size(), 0U);
    exchange.reply(200, {}, exchange.request().query);
  }
  EXPECT_EQ(client.read_reply().body, "1");
  EXPECT_EQ(client.read_reply().body, "2");
  EXPECT_EQ(client.read_reply().body, "GET /last? ");
}

TEST_F(Requests, InAPipelineLongerThanTheBufferAreAllAnsweredInOrder) {
  start();
  WireClient client{port};
  constexpr int count = 5000;
  std::string bytes = get("/hold");
  for (int index = 0; index < count; ++index) bytes += get("/" + std::to_string(index));
  const std::jthread sender{[&] {
    client.send(bytes);
    client.half_close();
  }};
  held().reply(204, {}, {});
  EXPECT_EQ(client.read_reply().status, 204);
  for (int index = 0; index < count; ++index) ASSERT_EQ(client.read_reply().body, fmt::format("GET /{}? ", index));
  EXPECT_EQ(client.read_to_end(), WireClient::Ending::orderly);
}

}  // namespace reeve::http
