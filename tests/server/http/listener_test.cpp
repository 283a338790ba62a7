#include "server/http/listener.hpp"

#include <fcntl.h>

#include <fstream>

#include "server/http/client.hpp"
#include "tests/server/http/harness.hpp"

namespace reeve::http {

using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(TcpListener, NamesABusyPort) {
  const UniqueFd first = listen_tcp("", 0);
  const std::uint16_t port = bound_port(first);
  EXPECT_EQ(::fcntl(first.get(), F_GETFD), FD_CLOEXEC);
  EXPECT_THAT(
      [&] { listen_tcp("localhost", port); },
      ThrowsMessage<std::system_error>(HasSubstr(fmt::format("port {}, which another program is using", port))));
}

class UnixSocket : public HttpTest {
 protected:
  void SetUp() override { std::filesystem::create_directories(path.parent_path()); }
  void TearDown() override { std::filesystem::remove_all(root); }

  void serve(Handler handler, const Limits& limits = {}) {
    server =
        std::make_unique<Server>(events, listen_unix(path), limits, Logger{}, after_whole_body(std::move(handler)));
  }

  const std::filesystem::path root = testing::TempDir() + "reeve-http-" + std::to_string(::getpid());
  const std::filesystem::path path = root / std::string(200, 'd') / "control.sock";
};

TEST_F(UnixSocket, IsPrivateAndKnowsItsCallerHoweverLongItsPath) {
  serve([](Exchange& exchange) {
    EXPECT_EQ(exchange.peer().uid, ::getuid());
    exchange.reply(201, {}, exchange.request().body);
  });
  EXPECT_EQ(std::filesystem::status(path).permissions(), std::filesystem::perms{0600});
  const std::string body = patterned(1'000'000);
  const ClientReply reply = call(path, {.method = "POST", .target = "/", .body = body});
  EXPECT_EQ(reply.status, 201);
  EXPECT_TRUE(reply.body == body);
}

TEST_F(UnixSocket, TellsNoServerApartAndReplacesAStaleSocket) {
  EXPECT_THROW(call(root / "absent" / "control.sock", {.target = "/"}), NoServer);
  EXPECT_THROW(call(path, {.target = "/"}), NoServer);
  listen_unix(path);
  EXPECT_THROW(call(path, {.target = "/"}), NoServer);
  serve([](Exchange& exchange) { exchange.reply(204, {}, {}); });
  EXPECT_EQ(call(path, {.target = "/"}).status, 204);
}

TEST_F(UnixSocket, NeverReplacesAnotherKindOfFile) {
  std::ofstream{path} << "precious";
  EXPECT_THROW(listen_unix(path), std::system_error);
  EXPECT_TRUE(std::filesystem::is_regular_file(path));
}

TEST_F(UnixSocket, HandsOverStreamedPiecesAsTheyCome) {
  serve([this](Exchange& exchange) { exchanges.put(&exchange); });
  Mailbox<std::string> pieces;
  const std::jthread worker{[&] {
    Exchange& exchange = held();
    exchange.begin(200, {});
    exchange.write("one");
    EXPECT_EQ(pieces.take(), "one");
    exchange.abort();
  }};
  const ClientRequest request{.target = "/",
                              .on_piece = [&](std::string_view piece) { pieces.put(std::string{piece}); }};
  EXPECT_THAT([&] { call(path, request); }, ThrowsMessage<std::runtime_error>(HasSubstr("before it had answered")));
}

TEST_F(UnixSocket, ShowsTheServerThatAnImpatientClientHasGone) {
  serve([this](Exchange& exchange) { exchanges.put(&exchange); });
  const ClientRequest request{.target = "/", .timeout = std::chrono::milliseconds(200)};
  std::jthread impatient{[&] {
    EXPECT_THAT([&] { call(path, request); }, ThrowsMessage<std::runtime_error>(HasSubstr("did not answer in 0.2 s")));
  }};
  Exchange& exchange = held();
  impatient.join();
  EXPECT_TRUE(eventually([&] { return exchange.client_state() == ClientState::gone; }));
  exchange.abort();
}

TEST_F(UnixSocket, CarriesARefusalBack) {
  serve([](Exchange& exchange) { exchange.abort(); }, {.max_body_size = 1});
  EXPECT_EQ(call(path, {.method = "PUT", .target = "/", .body = patterned(1'000'000)}).status, 413);
}

}  // namespace reeve::http
