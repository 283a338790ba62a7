// HTTP/1.1 on one connection, as its event thread sees it: read a head, announce the stream, read the body when the
// owner asks for it, wait for the reply, and go on to the next request.
//
// Only the event thread uses it. An unfinished exchange keeps it alive, so once closed it may be destroyed on any
// thread. It goes on reading while a request is being answered. That is how it notices that the client has gone, and
// the arrival of the next request is how it usually learns that the last one is done.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>

#include "server/http/internal/connection.hpp"
#include "server/http/internal/http1/http1_stream.hpp"
#include "server/http/internal/http1/request_reader.hpp"

namespace reeve::http {

class WebSocketConnection;

class Http1Connection final : public Connection {
 public:
  Http1Connection(Parts parts, bool allows_http2);

  void tick(TimePoint now) override;
  TimePoint idle_since() override;

  // For its stream, on any thread.
  using Connection::parts;
  /// Has the event thread hand the connection over to `socket`, or else tell it that it is closed.
  void upgrade(const std::shared_ptr<WebSocketConnection>& socket, bool is_accepted);

 private:
  enum class Phase : std::uint8_t {
    awaiting_head,
    exchanging,  ///< from the end of the head until the last byte of the reply has been sent
    stopped,
  };

  void started() override;
  void proceed(TimePoint now) override;
  bool stopped() override;

  // Input.
  bool wants_input() const;
  void consume(std::size_t size);
  void note_input_ended();

  // One exchange, in order.
  void read_head(TimePoint now);
  /// Hands over if the client has begun with HTTP/2's preface. Also true while that may yet be so.
  bool check_for_http2();
  void announce(TimePoint now);
  void reject(const Rejection& rejection);
  void open_exchange();
  void check_exchange(TimePoint now);
  void start_body(std::shared_ptr<BodyReader> reader, TimePoint now);
  void read_body(TimePoint now);
  void fail_body(const Rejection& rejection);
  void end_exchange(const Stream::Progress& progress, TimePoint now);

  // Time-outs and shutdown.
  void mark_last_reply(TimePoint now);
  TimePoint deadline() const;
  void expire();
  bool is_long_exchange(TimePoint now) const;

  RequestReader reader_;
  Http1Stream stream_;
  std::shared_ptr<BodyReader> body_reader_;  ///< set while the body is being read

  /// How much of what is unread came before the end of the shutdown grace.
  std::optional<std::size_t> unread_within_grace_;

  Phase phase_ = Phase::awaiting_head;
  TimePoint since_ = Clock::now();  ///< where the present time-out counts from, except the write time-out
  TimePoint push_due_;              ///< when the shard will next push the replies that wait in the kernel
  bool is_counted_ = false;         ///< this exchange has been counted as a request, or as a bad one
  bool is_finished_ = false;        ///< the exchange is, but some of its reply is unsent
  bool has_served_ = false;
  bool wakes_at_finish_ = false;  ///< the stream will wake this thread when the exchange is finished
  const bool allows_http2_;
};

}  // namespace reeve::http
