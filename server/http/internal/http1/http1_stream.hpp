// An Exchange over HTTP/1: it frames the reply and writes it to the transport. A connection has one, and reuses it for
// each request. Its state belongs to the exchange's owner, except that the event thread may call set_last() at any
// time.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>

#include <fmt/format.h>

#include "server/http/internal/http1/request_reader.hpp"
#include "server/http/internal/stream.hpp"
#include "server/http/internal/transport/transport.hpp"

namespace reeve::http {

class Http1Connection;

class Http1Stream final : public Stream {
 public:
  Http1Stream(Http1Connection& connection, ServerState& server, Transport& transport, RequestReader& reader,
              std::function<void()> wake)
      : Stream(server, std::move(wake)), http1_connection_(connection), transport_(transport), reader_(reader) {}

  /// Before each exchange. If more input has arrived behind the request, a whole reply waits in the kernel for the
  /// next, so that they can share a packet. The connection then pushes it.
  void prepare(bool is_pipelined);
  bool is_pipelined() const { return is_pipelined_; }

  /// Whether a reply that has not yet begun is to close the connection.
  void set_last(bool is_last) { is_last_.store(is_last, std::memory_order_relaxed); }

  const Request& request() const override { return reader_.request(); }
  const Peer& peer() const override { return transport_.peer(); }
  bool has_unread_body() const override { return reader_.stage() == RequestReader::Stage::body; }
  BodyBuffer take_body() override { return reader_.take_body(); }
  void reply(int status, Headers headers, std::string_view body) noexcept override;
  void reject(const Rejection& rejection) noexcept override;
  void begin(int status, Headers headers, std::optional<std::uint64_t> length) noexcept override;
  bool send(std::string_view piece) noexcept override;
  bool can_send_from_file() const override { return transport_.is_plain(); }
  void expect_body() noexcept override { after_next_write_ = is_head_ ? More::no : More::follows; }
  std::size_t send_from_file(const UniqueFd& file, std::uint64_t offset, std::size_t size) noexcept override;
  std::size_t unsent() const override { return transport_.unsent(); }
  void end(std::string_view last_piece) noexcept override;
  void abort() noexcept override { finish({}, AfterReply::reset); }
  std::shared_ptr<WebSocket> accept_websocket(Headers extra, const WebSocketLimits& limits,
                                              std::shared_ptr<WebSocketListener> listener) noexcept override;

 private:
  enum class Framing : std::uint8_t {
    not_begun,
    no_body,
    counted,
    chunked,
    until_close,
    replaced,  ///< a 500 has gone out instead of the owner's reply
  };

  // A small body is copied in behind the head: one plain send is cheaper than a gathering one.
  static constexpr std::size_t buffer_size = 2048;
  using Buffer = fmt::basic_memory_buffer<char, buffer_size>;

  std::uint64_t least_body_size() const override { return std::max(reader_.declared_size(), reader_.body_size()); }
  bool has_begun() const override { return framing_ != Framing::not_begun; }

  /// Writes the head of the owner's reply, or the whole of a 500 if that reply is invalid.
  void start(int status, Headers headers, std::optional<std::uint64_t> length, Buffer& out);
  void write_head(int status, Headers headers, std::optional<std::uint64_t> length, Buffer& out);
  void write_error(const Rejection& rejection, Buffer& out);

  /// What to send for `piece`, behind what `out` already holds. Cuts it to the declared length.
  Pieces frame(std::string_view piece, bool is_final, Buffer& out);

  void transmit(const Pieces& pieces) noexcept;
  void finish(const Pieces& pieces, AfterReply after_reply) noexcept;

  Http1Connection& http1_connection_;
  Transport& transport_;
  RequestReader& reader_;
  std::atomic<bool> is_last_{false};

  bool is_head_ = false;
  bool closes_ = false;
  bool is_pipelined_ = false;
  More after_next_write_ = More::no;
  Framing framing_ = Framing::not_begun;
  std::uint64_t remaining_ = 0;  // of a counted body
};

}  // namespace reeve::http
