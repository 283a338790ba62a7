#include "server/http/websocket.hpp"

#include <array>

#include <gmock/gmock.h>

#include "server/http/budget.hpp"
#include "tests/server/http/harness.hpp"

namespace reeve::http {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

// The first byte of a frame.
constexpr int whole_text = 0x81;
constexpr int whole_binary = 0x82;
constexpr int first_text = 0x01;
constexpr int last_fragment = 0x80;
constexpr int close_frame = 0x88;
constexpr int ping_frame = 0x89;
constexpr int pong_frame = 0x8a;

/// The key is the example of RFC 6455, 1.3.
constexpr std::string_view upgrade_headers =
    "Upgrade: WebSocket\r\nConnection: keep-alive, Upgrade\r\nSec-WebSocket-Version: 13\r\n"
    "Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n";

std::string masked_frame(int first_byte, std::string payload) {
  const std::string mask = "mask";
  const std::size_t size = payload.size();
  for (std::size_t index = 0; index < size; ++index)
    payload[index] = static_cast<char>(payload[index] ^ mask[index % 4]);
  std::string length = big_endian(0x80 + size, 1);
  if (size >= 126) length = size < 65536 ? "\xfe" + big_endian(size, 2) : "\xff" + big_endian(size, 8);
  return static_cast<char>(first_byte) + length + mask + payload;
}

struct RecordingListener final : WebSocketListener {
  void message_received(std::string message, bool is_text) noexcept override {
    heard.put((is_text ? "text " : "binary ") + message);
  }
  void closed(std::uint16_t code, std::string_view reason) noexcept override {
    heard.put(fmt::format("closed {} {}", code, reason));
  }

  Mailbox<std::string> heard;
};

class WebSockets : public HttpTest {
 protected:
  using Frame = std::pair<int, std::string>;

  void SetUp() override { start(); }

  Exchange& ask(const std::string& behind = {}) {
    client = WireClient{port};
    client.send(get("/hold", upgrade_headers) + behind);
    Exchange& exchange = held();
    EXPECT_FALSE(check_websocket_handshake(exchange.request()));
    EXPECT_FALSE(exchange.charge_to(accounts));
    return exchange;
  }

  void open(const WebSocketLimits& limits = {}) {
    socket = ask().accept_websocket({}, limits, listener);
    socket->resume();
    EXPECT_EQ(client.read_head().status, 101);
  }

  Frame read_frame() {
    const auto first_byte = static_cast<int>(client.read_number(1));
    std::size_t size = client.read_number(1);
    if (size >= 126) size = client.read_number(size == 126 ? 2 : 8);
    return {first_byte, client.read_exactly(size)};
  }

  std::size_t used(Resource resource) { return budget->statements().at(static_cast<std::size_t>(resource)).used; }

  const std::shared_ptr<Budget> budget =
      std::make_shared<Budget>(Budget::Totals{.request_bodies = 1'000'000}, Logger{});
  const std::shared_ptr<Accounts> accounts = budget->open({"chat", 1});
  const std::shared_ptr<RecordingListener> listener = std::make_shared<RecordingListener>();
  std::shared_ptr<WebSocket> socket;
  WireClient client;
};

TEST(WebSocketHandshakes, AreRefusedWithAReason) {
  const auto status_with = [](std::size_t index, Header changed, std::string_view protocol = "HTTP/1.1") {
    std::array<Header, 5> headers{{{"Upgrade", "websocket"},
                                   {"Connection", "Upgrade"},
                                   {"Sec-WebSocket-Version", "13"},
                                   {"Sec-WebSocket-Key", "dGhlIHNhbXBsZSBub25jZQ=="}}};
    headers.at(index) = changed;
    const Request request{.method = "GET", .headers = headers, .protocol = protocol};
    return check_websocket_handshake(request).value_or(Rejection{101}).status;
  };
  EXPECT_EQ(status_with(4, {"Content-Length", "0"}), 101);
  EXPECT_EQ(status_with(4, {}, "HTTP/2.0"), 426);
  EXPECT_EQ(status_with(0, {"Upgrade", "h2c"}), 426);
  EXPECT_EQ(status_with(1, {"Connection", "close"}), 400);
  EXPECT_EQ(status_with(2, {"Sec-WebSocket-Version", "8"}), 426);
  EXPECT_EQ(status_with(3, {"Sec-WebSocket-Key", "c2hvcnQ="}), 400);
  EXPECT_EQ(status_with(4, {"Content-Length", "1"}), 400);
}

TEST_F(WebSockets, DeliverOneMessageForEachResume) {
  const std::array<Header, 1> extra{{{"Sec-WebSocket-Protocol", "chat"}}};
  socket =
      ask(masked_frame(whole_text, "one") + masked_frame(whole_binary, "\xff")).accept_websocket(extra, {}, listener);
  EXPECT_TRUE(socket->send("hello", true));
  const std::string head = client.read_head().head;
  EXPECT_THAT(head, HasSubstr("Sec-WebSocket-Accept: s3pPLMBiTxaQ9kYGzzhZRbK+xOo=\r\n"));
  EXPECT_THAT(head, HasSubstr("Sec-WebSocket-Protocol: chat\r\n"));
  EXPECT_EQ(read_frame(), Frame(whole_text, "hello"));

  for (const char* expected : {"text one", "binary \xff"}) {
    settle();
    EXPECT_EQ(listener->heard.size(), 0U);
    socket->resume();
    EXPECT_EQ(listener->heard.take(), expected);
  }
  EXPECT_EQ(server->counters().open_websockets, 1U);
}

TEST_F(WebSockets, CarryEachFormOfLengthBothWays) {
  open();
  for (const std::size_t size : {0, 125, 126, 65'535, 65'536, 700'000}) {
    client.send(masked_frame(whole_binary, patterned(size)));
    EXPECT_TRUE(listener->heard.take() == "binary " + patterned(size));
    EXPECT_EQ(used(Resource::request_bodies), size - std::min(size, Charge::uncounted_bytes));
    socket->resume();
    EXPECT_TRUE(socket->send(patterned(size), false));
    EXPECT_TRUE(read_frame() == Frame(whole_binary, patterned(size)));
  }
  EXPECT_TRUE(eventually([&] { return used(Resource::request_bodies) + used(Resource::unsent_replies) == 0; }));
}

TEST_F(WebSockets, JoinFragmentsAroundAPingAByteAtATime) {
  open();
  for (const char byte : masked_frame(first_text, "caf\xc3") + masked_frame(ping_frame, "?") + masked_frame(0, "") +
                             masked_frame(last_fragment, "\xa9")) {
    client.send({&byte, 1});
    settle();
  }
  EXPECT_EQ(read_frame(), Frame(pong_frame, "?"));
  EXPECT_EQ(listener->heard.take(), "text caf\xc3\xa9");
}

TEST_F(WebSockets, AreClosedWithTheCodeForTheRuleThatWasBroken) {
  const std::vector<std::pair<std::string, std::size_t>> cases{
      {"\x81\x01x", 1002},
      {masked_frame(0xc1, "reserved"), 1002},
      {masked_frame(0x83, ""), 1002},
      {masked_frame(0x8b, ""), 1002},
      {masked_frame(0x09, "fragment"), 1002},
      {masked_frame(ping_frame, std::string(126, 'x')), 1002},
      {masked_frame(last_fragment, "x"), 1002},
      {masked_frame(first_text, "x") + masked_frame(whole_text, "x"), 1002},
      {masked_frame(close_frame, "x"), 1002},
      {masked_frame(close_frame, big_endian(1005, 2)), 1002},
      {masked_frame(close_frame, big_endian(1000, 2) + "\xff"), 1007},
      {masked_frame(whole_text, "\xc3"), 1007},
      {masked_frame(whole_text, "\xc0\xaf"), 1007},
      {masked_frame(whole_text, "\xed\xa0\x80"), 1007},
      {masked_frame(whole_text, "\xf4\x90\x80\x80"), 1007},
      {masked_frame(first_text, "123456") + masked_frame(last_fragment, "78901"), 1009},
      {"\x82\xff\x7f\xff\xff\xff\xff\xff\xff\xffmaskx", 1009},
  };
  for (const auto& [bytes, code] : cases) {
    SCOPED_TRACE(testing::PrintToString(bytes));
    open({.max_message_size = 10});
    client.send(bytes);
    EXPECT_THAT(read_frame(), testing::Pair(close_frame, StartsWith(big_endian(code, 2))));
    EXPECT_EQ(client.read_to_end(), WireClient::Ending::orderly);
    EXPECT_THAT(listener->heard.take(), StartsWith(fmt::format("closed {} ", code)));
  }
}

TEST_F(WebSockets, ReportTheCloseOfWhicheverSideBegan) {
  open();
  client.send(masked_frame(close_frame, big_endian(4000, 2) + "bye"));
  EXPECT_EQ(read_frame(), Frame(close_frame, big_endian(4000, 2) + "bye"));
  EXPECT_EQ(listener->heard.take(), "closed 4000 bye");
  EXPECT_FALSE(socket->send("late", true));

  open();
  client.send(masked_frame(close_frame, ""));
  EXPECT_EQ(read_frame(), Frame(close_frame, ""));
  EXPECT_EQ(listener->heard.take(), "closed 1005 ");

  open();
  socket->close(1012, std::string(122, 'x') + "\xc3\xa9");
  EXPECT_THAT(listener->heard.take(), StartsWith("closed 1012 xxx"));
  EXPECT_EQ(read_frame(), Frame(close_frame, big_endian(1012, 2) + std::string(122, 'x')));
  client.send(masked_frame(whole_text, "unheard") + masked_frame(close_frame, ""));
  EXPECT_EQ(client.read_to_end(), WireClient::Ending::orderly);
  EXPECT_EQ(listener->heard.size(), 0U);
  EXPECT_TRUE(eventually([&] { return listener.use_count() == 1; }));  // an earlier call may still be returning
  EXPECT_EQ(used(Resource::connections), 0U);
}

TEST_F(WebSockets, ReportALostClientEvenWhilePaused) {
  for (const auto leave : {&WireClient::reset, &WireClient::half_close}) {
    socket = ask().accept_websocket({}, {}, listener);
    (client.*leave)();
    EXPECT_THAT(listener->heard.take(), StartsWith("closed 1006"));
  }
}

TEST_F(WebSockets, ThatCannotOpenAreReportedClosed) {
  const std::array<Header, 1> invalid{{{"A", "b\r\nc"}}};
  EXPECT_FALSE(ask().accept_websocket(invalid, {}, listener)->send("x", true));
  EXPECT_EQ(client.read_reply().status, 500);
  EXPECT_THAT(listener->heard.take(), StartsWith("closed 1006"));

  Exchange& left = ask();
  client.reset();
  ASSERT_TRUE(eventually([&] { return left.client_state() == ClientState::gone; }));
  left.accept_websocket({}, {}, listener);
  EXPECT_THAT(listener->heard.take(), StartsWith("closed 1006"));

  Exchange& outlives_server = ask();
  server.reset();
  EXPECT_FALSE(outlives_server.accept_websocket({}, {}, listener)->send("x", true));
  EXPECT_THAT(listener->heard.take(), StartsWith("closed 1006"));
  EXPECT_EQ(used(Resource::connections), 0U);
}

TEST_F(WebSockets, DropAClientThatFallsBehind) {
  open({.max_unsent = 200'000});
  const std::string message(50'000, 'x');
  int sent = 0;
  while (sent < 1000 && socket->send(message, false)) ++sent;
  EXPECT_LT(sent, 1000);
  EXPECT_EQ(listener->heard.take(), "closed 1006 the client fell too far behind");
  EXPECT_TRUE(eventually([&] { return used(Resource::unsent_replies) == 0; }));
}

TEST_F(WebSockets, SendALargeMessageWholeBeforeTheClose) {
  open({.max_unsent = 1000});
  const std::string message = patterned(12'000'000);
  ASSERT_TRUE(socket->send(message, false));
  socket->close(1000, "");
  EXPECT_TRUE(read_frame() == Frame(whole_binary, message));
  EXPECT_EQ(read_frame(), Frame(close_frame, big_endian(1000, 2)));
}

TEST_F(WebSockets, CountAMessageThatOutlivesItsClient) {
  open();
  client.send(masked_frame(whole_binary, patterned(500'000)));
  listener->heard.take();
  client.reset();
  EXPECT_THAT(listener->heard.take(), StartsWith("closed 1006"));
  EXPECT_EQ(used(Resource::request_bodies), 500'000 - Charge::uncounted_bytes);
  socket.reset();
  EXPECT_TRUE(eventually([&] { return used(Resource::request_bodies) + used(Resource::connections) == 0; }));
}

TEST_F(WebSockets, CloseWhenTheAccountHasNoRoomForAMessage) {
  Charge other{[] {}};
  ASSERT_FALSE(other.open(accounts, 0));
  ASSERT_TRUE(other.hold_bytes(Resource::request_bodies, 900'000));
  open();
  client.send(masked_frame(whole_binary, patterned(500'000)));
  EXPECT_THAT(listener->heard.take(), StartsWith("closed 1013"));
}

TEST_F(WebSockets, PingASilentClientAndDropItOnlyIfTheyAreNotPaused) {
  server->set_limits({.idle_timeout = std::chrono::milliseconds(40)});  // so that the sweeps are frequent
  socket = ask().accept_websocket({}, {.ping_interval = std::chrono::milliseconds(10)}, listener);
  client.read_head();
  for (int pings = 0; pings < 4; ++pings) EXPECT_EQ(read_frame(), Frame(ping_frame, ""));
  socket->resume();
  EXPECT_EQ(listener->heard.take(), "closed 1006 the client did not answer a ping");
}

TEST_F(WebSockets, CloseWith1001AtAShutdown) {
  open();
  server->begin_shutdown();
  EXPECT_THAT(read_frame(), testing::Pair(close_frame, StartsWith(big_endian(1001, 2))));
  EXPECT_THAT(listener->heard.take(), StartsWith("closed 1001"));
  client.half_close();
  EXPECT_TRUE(server->wait_until_closed(Clock::now() + patience));
}

}  // namespace
}  // namespace reeve::http
