// A request's states, in a server that runs inside the test and serves files.
#include "server/containers/web/web_request.hpp"

#include <gmock/gmock.h>

#include "server/containers/web/admission.hpp"
#include "server/containers/web/refusal_log.hpp"
#include "server/support/files.hpp"
#include "tests/server/containers/web/fake_exchange.hpp"
#include "tests/server/deployment/fixture/in_process_server.hpp"

namespace reeve::containers {
namespace {

using State = WebRequest::State;
using Verdict = http::ClientWatcher::Verdict;

class WebRequests : public deployment::InProcessServer {
 protected:
  void SetUp() override {
    source("shop", "1");
    write_file_atomically(scratch_ / "shop/small.txt", "first");
    write_file_atomically(scratch_ / "shop/large.txt", large_);
    ASSERT_EQ(deploy("shop", "1").error, "");
  }

  std::shared_ptr<WebRequest> routed(FakeExchange& exchange) {
    auto request = std::make_shared<WebRequest>(exchange, std::make_shared<const WebSettings>(),
                                                runtime_.web_router.routes(), refusals_);
    EXPECT_TRUE(route(*request));
    return request;
  }

  std::shared_ptr<WebRequest> admitted(FakeExchange& exchange) {
    std::shared_ptr<WebRequest> request = routed(exchange);
    check_and_submit(request);
    return request;
  }

  /// Takes the application's only thread until free_the_thread().
  void take_the_thread() {
    events_.hold("call 1");
    call_ = call_in_background("shop");
    events_.wait_for("call 1");
  }

  void free_the_thread() {
    events_.allow("call 1");
    EXPECT_EQ(call_.get(), "1");
  }

  const std::string large_ = std::string(std::size_t{3} << 20, 'x');
  RefusalLog refusals_{runtime_.alarms, {}};
  std::future<std::string> call_;
};

TEST_F(WebRequests, AreQueuedAndThenAnswered) {
  take_the_thread();
  FakeExchange exchange{"/shop/small.txt"};
  const auto request = admitted(exchange);
  EXPECT_EQ(request->state(), State::queued);
  free_the_thread();
  EXPECT_EQ(exchange.outcome(), "200");
  EXPECT_EQ(exchange.sent, "first");
  EXPECT_EQ(request->state(), State::finished);
}

TEST_F(WebRequests, ThatNeedNoHandlerAreAnsweredWithoutTheirBody) {
  FakeExchange exchange{"/shop/missing.txt"};
  exchange.body_is_unread = true;
  EXPECT_EQ(admitted(exchange)->state(), State::finished);
  EXPECT_EQ(exchange.outcome(), "404");
  EXPECT_EQ(exchange.reader, nullptr);
}

TEST_F(WebRequests, HoldNoVersionWhileTheirBodyIsRead) {
  FakeExchange exchange{"/shop/small.txt"};
  exchange.body_is_unread = true;
  EXPECT_EQ(admitted(exchange)->state(), State::reading_body);

  write_file_atomically(scratch_ / "shop/small.txt", "second");
  ASSERT_EQ(redeploy("shop", "2").error, "");
  EXPECT_THAT(loaded_versions(), ::testing::ElementsAre(2));

  exchange.body_is_unread = false;
  std::exchange(exchange.reader, nullptr)->body_ended();
  EXPECT_EQ(exchange.outcome(), "200");
  EXPECT_EQ(exchange.sent, "second");
}

TEST_F(WebRequests, WhoseBodyFailsAreAnsweredWithTheReason) {
  FakeExchange exchange{"/shop/small.txt"};
  exchange.body_is_unread = true;
  admitted(exchange);
  std::exchange(exchange.reader, nullptr)->body_failed({408, "the body came too slowly"});
  EXPECT_EQ(exchange.outcome(), "408");
  EXPECT_THAT(exchange.sent, ::testing::HasSubstr("too slowly"));
}

TEST_F(WebRequests, LeaveTheQueueWithTheirClient) {
  take_the_thread();
  FakeExchange exchange{"/shop/small.txt"};
  const auto request = admitted(exchange);
  EXPECT_EQ(exchange.watcher->client_changed(http::ClientState::done_sending), Verdict::keep);
  EXPECT_EQ(exchange.watcher->client_changed(http::ClientState::gone), Verdict::give_up);
  EXPECT_EQ(request->state(), State::finished);
  free_the_thread();
  EXPECT_FALSE(exchange.is_finished());
}

TEST_F(WebRequests, ThatAreTakenBackAreRefusedAndNeverRun) {
  take_the_thread();
  FakeExchange told{"/shop/small.txt"};
  FakeExchange untold{"/shop/small.txt"};
  admitted(told);
  admitted(untold);
  told.lacking = untold.lacking = http::Resource::connections;
  told.watcher->give_way()();
  EXPECT_EQ(told.outcome(), "503");
  free_the_thread();
  EXPECT_EQ(untold.outcome(), "503");
}

TEST_F(WebRequests, WhoseReplyHasNoRoomAreRefused) {
  FakeExchange exchange{"/shop/small.txt"};
  exchange.has_room_for_reply = false;
  admitted(exchange);
  EXPECT_EQ(exchange.outcome(), "503");
}

TEST_F(WebRequests, GoOnSendingAfterTheirTaskHasEnded) {
  FakeExchange exchange{"/shop/large.txt"};
  const auto request = admitted(exchange);
  const std::function<void()> go_on = exchange.take_waiter();
  EXPECT_EQ(request->state(), State::sending);
  EXPECT_EQ(call("shop"), "1");  // so the only thread is free

  go_on();
  EXPECT_EQ(exchange.outcome(), "200");
  EXPECT_TRUE(exchange.sent == large_);
}

TEST_F(WebRequests, ThatAreDroppedGetA500AndLetTheirVersionGo) {
  FakeExchange exchange{"/shop/small.txt"};
  routed(exchange);
  EXPECT_EQ(exchange.outcome(), "500");
  ASSERT_EQ(undeploy("shop").error, "");
  EXPECT_THAT(loaded_versions(), ::testing::IsEmpty());
}

}  // namespace
}  // namespace reeve::containers
