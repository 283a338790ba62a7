#include "modules/host/ipc_channel.hpp"

#include <sys/socket.h>

#include <array>
#include <functional>
#include <optional>
#include <string>
#include <thread>

#include <gmock/gmock.h>

namespace reeve::host {

using testing::HasSubstr;
using testing::ThrowsMessage;

class Channels : public testing::Test {
 protected:
  void SetUp() override {
    std::array<int, 2> ends{};
    ASSERT_EQ(::socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends.data()), 0);
    server.emplace(ends[0]);
    application.emplace(ends[1]);
  }

  /// Answers a call with a count by calling back with one less, until the count is 0. The reply counts the calls.
  static void count_down(IpcChannel& channel, Frame& frame) {
    if (frame.head.code == 0) return;
    channel.send({.code = frame.head.code - 1}, {}, {});
    frame.head.code = channel.await_reply(std::bind_front(count_down, std::ref(channel))).head.code + 1;
  }

  /// Returns the reply to a call of count_down() in the application.
  std::uint64_t call_nested(std::uint64_t depth) {
    const std::jthread peer{[this] {
      EXPECT_THROW(application->await_reply(std::bind_front(count_down, std::ref(*application))), ChannelBroken);
      application.reset();
    }};
    IpcChannel channel{::dup(server->socket())};  // closed before the peer is joined, also after an exception
    server.reset();
    channel.send({.code = depth}, {}, {});
    return channel.await_reply(std::bind_front(count_down, std::ref(channel))).head.code;
  }

  std::optional<IpcChannel> server;
  std::optional<IpcChannel> application;
};

TEST_F(Channels, CarryAFrameThatIsLargerThanTheSocketsBuffer) {
  std::string message;
  for (int number = 0; message.size() < 3'000'000; ++number) message += std::to_string(number);
  const std::jthread sender{[&] { server->send({.library = 3, .code = 21}, "Report", message); }};
  const Frame frame = application->receive();
  EXPECT_EQ(frame.head.library, 3U);
  EXPECT_EQ(frame.head.code, 21U);
  EXPECT_EQ(frame.component, "Report");
  EXPECT_TRUE(frame.message == message);
}

TEST_F(Channels, LetCallsNestInBothDirections) { EXPECT_EQ(call_nested(50), 50U); }

TEST_F(Channels, StopEndlessRecursion) { EXPECT_THROW(call_nested(1'000'000), ChannelBroken); }

TEST_F(Channels, TellNonsenseFromAClosedSocket) {
  const std::string nonsense(100, 'x');
  ASSERT_EQ(::send(application->socket(), nonsense.data(), nonsense.size(), 0), 100);
  EXPECT_THAT([&] { server->receive(); }, ThrowsMessage<ChannelBroken>(HasSubstr("nonsense")));
  server.reset();
  EXPECT_THAT([&] { application->receive(); }, ThrowsMessage<ChannelBroken>(HasSubstr("closed")));
  EXPECT_THAT([&] { application->send({}, {}, "late"); }, ThrowsMessage<ChannelBroken>(HasSubstr("closed")));
}

}  // namespace reeve::host
