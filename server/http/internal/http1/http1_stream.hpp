// The Exchange that a connection hands out: it turns replies into framed bytes. Its state belongs to the exchange's
// owner, except for set_last(), which the event thread may call at any time.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <string_view>

#include <fmt/format.h>

#include "server/http/exchange.hpp"
#include "server/http/internal/channel.hpp"
#include "server/support/log.hpp"

namespace reeve::http {

class Http1Stream final : public Exchange {
 public:
  Http1Stream(Channel& channel, const Request& request, Peer peer, Logger log)
      : channel_(channel), request_(request), peer_(std::move(peer)), log_(std::move(log)) {}

  /// Before each exchange.
  void prepare(bool is_head, std::size_t stream_buffer);

  /// Whether a reply that has not yet begun is to close the connection.
  void set_last(bool is_last) { is_last_.store(is_last, std::memory_order_relaxed); }

  /// Finishes with an error of the layer's own, and closes the connection.
  void fail(int status, std::string_view reason) noexcept;

  const Request& request() const override { return request_; }
  const Peer& peer() const override { return peer_; }
  ClientState client_state() const override { return channel_.client_state(); }
  void watch(ClientWatcher& watcher) override { channel_.watch(watcher); }
  void reply(int status, Headers headers, std::string_view body) noexcept override;
  void begin(int status, Headers headers, std::optional<std::uint64_t> length) noexcept override;
  bool write(std::string_view piece) noexcept override;
  void end(std::string_view last_piece) noexcept override;
  void abort() noexcept override { channel_.finish({}, AfterReply::reset); }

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

  /// Writes the head of the owner's reply, or the whole of a 500 if that reply is invalid.
  void start(int status, Headers headers, std::optional<std::uint64_t> length, Buffer& out);
  void write_head(int status, Headers headers, std::optional<std::uint64_t> length, Buffer& out);
  void write_error(int status, std::string_view reason, Buffer& out);
  bool is_valid(int status, Headers headers) const;

  /// What to send for `piece`, behind what `out` already holds. Cuts it to the declared length.
  Pieces frame(std::string_view piece, bool is_final, Buffer& out);

  Channel& channel_;
  const Request& request_;
  const Peer peer_;
  const Logger log_;
  std::atomic<bool> is_last_{false};

  bool is_head_ = false;
  bool closes_ = false;
  Framing framing_ = Framing::not_begun;
  std::uint64_t remaining_ = 0;  // of a counted body
  std::size_t stream_buffer_ = 0;
};

}  // namespace reeve::http
