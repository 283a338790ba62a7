#include "server/support/http_fetcher.hpp"

#include <gmock/gmock.h>

#include "server/support/files.hpp"
#include "tests/server/support/failures.hpp"
#include "tests/server/support/loopback_server.hpp"
#include "tests/server/support/temp_folder.hpp"

namespace reeve {
namespace {

using testing::LoopbackServer;

std::string failure_to_fetch(const FetchRequest& request) {
  return testing::error_of([&] { HttpFetcher{}.fetch(request); });
}

TEST(HttpFetcher, PostsAndThenGets) {
  const LoopbackServer echo{[](const std::string& request) { return LoopbackServer::reply(201, request); }};
  HttpFetcher fetcher;
  const FetchReply posted = fetcher.fetch({.url = echo.url() + "/a", .headers = {"X-Kind: b"}, .body = "c"});
  EXPECT_EQ(posted.status, 201);
  EXPECT_THAT(posted.body, ::testing::MatchesRegex("POST /a .*\r\nX-Kind: b\r\n.*\r\n\r\nc"));
  EXPECT_THAT(fetcher.fetch({.url = echo.url()}).body, ::testing::StartsWith("GET / "));
}

TEST(HttpFetcher, DoesNotFollowARedirect) {
  const LoopbackServer server{[](const auto&) { return LoopbackServer::reply(302, "", "Location: /other\r\n"); }};
  EXPECT_EQ(HttpFetcher{}.fetch({.url = server.url()}).status, 302);
}

TEST(HttpFetcher, LimitsTheSizeOfAReply) {
  const LoopbackServer server{[](const auto&) { return LoopbackServer::reply(200, "12345"); }};
  EXPECT_EQ(HttpFetcher{}.fetch({.url = server.url(), .largest_reply = 5}).body, "12345");
  EXPECT_EQ(failure_to_fetch({.url = server.url(), .largest_reply = 4}), "the reply has more than 4 bytes");
}

TEST(HttpFetcher, EndsAtItsTimeoutOrWhenItIsStopped) {
  const LoopbackServer silent{[](const auto&) { return ""; }};
  EXPECT_THAT(failure_to_fetch({.url = silent.url(), .timeout = std::chrono::milliseconds{20}}),
              ::testing::HasSubstr("timed out"));
  const std::stop_source stop;
  stop.request_stop();
  EXPECT_THAT(failure_to_fetch({.url = silent.url(), .timeout = std::chrono::hours{1}, .stop = stop.get_token()}),
              ::testing::HasSubstr("aborted"));
}

TEST(HttpFetcher, RefusesOtherProtocolsAndBrokenHeaders) {
  const testing::TempFolder folder;
  write_file_atomically(folder / "file", "text");
  EXPECT_THAT(failure_to_fetch({.url = "file://" + (folder / "file").string()}), ::testing::HasSubstr("\"file\""));
  const LoopbackServer server{[](const auto&) { return LoopbackServer::reply(200, ""); }};
  EXPECT_EQ(failure_to_fetch({.url = server.url(), .headers = {"A: b\r\nC: d"}}), "a header has a line break");
}

}  // namespace
}  // namespace reeve
