// An Exchange over HTTP/2, as its owner uses it. The owner only fills an outbox: header compression and flow control
// are ordered across a connection's streams, so all framing is left to the event thread.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>

#include "server/http/internal/http2/outbox.hpp"
#include "server/http/internal/http2/request_builder.hpp"
#include "server/http/internal/stream.hpp"

namespace reeve::http {

class Http2Stream final : public Stream {
 public:
  Http2Stream(ServerState& server, const Peer& peer, RequestBuilder& builder, Outbox& outbox,
              std::function<void()> wake)
      : Stream(server, std::move(wake)), peer_(peer), builder_(builder), outbox_(outbox) {}

  const Request& request() const override { return builder_.request(); }
  const Peer& peer() const override { return peer_; }
  bool has_unread_body() const override { return !builder_.has_whole_body(); }
  BodyBuffer take_body() override { return builder_.take_body(); }
  void reply(int status, Headers headers, std::string_view body) noexcept override;
  void reject(const Rejection& rejection) noexcept override;
  void begin(int status, Headers headers, std::optional<std::uint64_t> length) noexcept override;
  bool send(std::string_view piece) noexcept override;
  std::size_t unsent() const override { return outbox_.size(); }
  void end(std::string_view last_piece) noexcept override;
  void abort() noexcept override;
  std::shared_ptr<WebSocket> accept_websocket(Headers extra, const WebSocketLimits& limits,
                                              std::shared_ptr<WebSocketListener> listener) noexcept override;

 private:
  std::uint64_t least_body_size() const override {
    return std::max(builder_.declared_size().value_or(0), builder_.body_size());
  }
  bool has_begun() const override { return outbox_.state() != Outbox::State::no_head; }

  /// Writes the head of the owner's reply, or puts in the whole of a 500 if that reply is invalid.
  void start(int status, Headers headers, std::optional<std::uint64_t> length);
  void write_head(int status, Headers headers, std::optional<std::uint64_t> length);
  void put_error(const Rejection& rejection);

  /// Cuts `piece` to the declared length, and puts it in unless the reply has no body. Returns whether the event thread
  /// must be told.
  bool put(std::string_view piece, bool is_last) noexcept;
  void finish(std::string_view last_piece) noexcept;

  const Peer& peer_;
  RequestBuilder& builder_;
  Outbox& outbox_;

  // write_head() sets these.
  bool has_body_ = false;
  bool is_replaced_ = false;                ///< a 500 has gone out instead of the owner's reply
  std::optional<std::uint64_t> remaining_;  ///< of a body whose length is declared
};

}  // namespace reeve::http
