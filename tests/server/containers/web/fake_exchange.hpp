// An exchange without a connection. The test plays the event thread, and reads what was sent.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "server/http/exchange.hpp"
#include "server/support/mutex.hpp"
#include "tests/server/threads/waiting.hpp"

namespace reeve::containers {

class FakeExchange final : public http::Exchange {
 public:
  explicit FakeExchange(std::string_view path) : request_{.method = "GET", .target = path, .path = path} {}
  virtual ~FakeExchange() = default;

  /// Waits for the end of the exchange. Returns the status, or "aborted".
  std::string outcome() {
    finished_.pass();
    const Lock lock{mutex_};
    EXPECT_EQ(outcomes_.size(), 1U);
    return outcomes_.empty() ? "none" : outcomes_.front();
  }

  bool is_finished() { return finished_.is_open(); }

  /// Waits until the owner waits for the client, and returns what it wants called then.
  std::function<void()> take_waiter() {
    EXPECT_TRUE(threads::eventually([this] {
      const Lock lock{mutex_};
      return waiter_ != nullptr;
    }));
    const Lock lock{mutex_};
    return std::exchange(waiter_, nullptr);
  }

  const http::Request& request() const override { return request_; }
  const http::Peer& peer() const override { return peer_; }
  http::ClientState client_state() const override { return http::ClientState::connected; }
  void watch(http::ClientWatcher& given) override { watcher = &given; }
  std::optional<http::Resource> charge_to(std::shared_ptr<http::Accounts> /*accounts*/) override { return lacking; }
  std::optional<http::Resource> taken_back() const override { return lacking; }
  bool mark_started() override { return !lacking; }
  bool reserve_reply(std::size_t /*size*/) override { return has_room_for_reply; }
  bool has_unread_body() const override { return body_is_unread; }
  void read_body(std::shared_ptr<http::BodyReader> given) override { reader = std::move(given); }
  http::BodyBuffer take_body() override { return {}; }
  void reject(const http::Rejection& rejection) noexcept override { finish(std::to_string(rejection.status)); }
  void abort() noexcept override { finish("aborted"); }
  std::size_t unsent() const override { return 0; }
  std::optional<http::Rejection> limit_body(std::optional<std::uint64_t> /*most*/) override { return std::nullopt; }
  void end_at_shutdown(std::function<void()> /*end*/) override {}

  std::shared_ptr<http::WebSocket> accept_websocket(
      http::Headers /*extra*/, const http::WebSocketLimits& /*limits*/,
      std::shared_ptr<http::WebSocketListener> /*listener*/) noexcept override {
    finish("101");
    return nullptr;
  }

  void reply(int status, http::Headers /*headers*/, std::string_view body) noexcept override {
    sent = body;
    finish(std::to_string(status));
  }

  void begin(int status, http::Headers /*headers*/, std::optional<std::uint64_t> /*length*/) noexcept override {
    status_ = status;
  }

  bool send(std::string_view piece) noexcept override {
    sent += piece;
    return true;
  }

  void when_sent(std::size_t /*most_unsent*/, std::function<void()> ready) override {
    const Lock lock{mutex_};
    waiter_ = std::move(ready);
  }

  void end(std::string_view last_piece) noexcept override {
    sent += last_piece;
    finish(std::to_string(status_));
  }

  // The test sets these.
  bool body_is_unread = false;
  bool has_room_for_reply = true;
  std::optional<http::Resource> lacking;

  // The request sets these.
  http::ClientWatcher* watcher = nullptr;
  std::shared_ptr<http::BodyReader> reader;
  std::string sent;

 private:
  void finish(std::string outcome) {
    {
      const Lock lock{mutex_};
      outcomes_.push_back(std::move(outcome));
    }
    finished_.open();
  }

  const http::Request request_;
  const http::Peer peer_;
  int status_ = 0;
  threads::Gate finished_;

  Mutex mutex_;
  std::vector<std::string> outcomes_ GUARDED_BY(mutex_);
  std::function<void()> waiter_ GUARDED_BY(mutex_);
};

}  // namespace reeve::containers
