// The event thread's side of one HTTP/2 stream: it announces the exchange, reads the body when the owner asks for it,
// passes the reply to the session, and keeps the stream's time-outs. Only that thread uses it.
//
// What the session reports is only noted. It is acted on in serve(), outside nghttp2's callbacks. The driver is needed
// until the stream has closed and the exchange is finished, in whichever order, and can then serve another stream.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "server/http/internal/connection.hpp"
#include "server/http/internal/http2/http2_stream.hpp"
#include "server/http/internal/http2/session.hpp"

namespace reeve::http {

class StreamDriver {
 public:
  /// `wake` has serve() called soon. It is a Waker's function.
  StreamDriver(Connection& connection, Shard& shard, Session& session, const Peer& peer,
               std::function<void(StreamId)> wake);

  void begin(StreamId id, TimePoint now);

  // What the session reports.
  void field_arrived(std::string_view name, std::string_view value);
  void head_ended() { stage_ = Stage::arrived; }
  void data_arrived(std::string_view piece);
  void request_ended() { has_request_ended_ = true; }
  Outbox::Taken data_wanted(std::span<char> into, TimePoint now);
  void reply_ended(TimePoint now);
  /// Returns whether the client has reset the stream, or has made the session do so.
  bool stream_closed();

  /// Does what has become possible since the last call.
  void serve(TimePoint now);

  /// Applies the time-outs. Returns whether serve() is due.
  bool tick(TimePoint now);
  /// Nothing else can arrive on the connection while a head is incomplete, so this time-out ends all of it.
  bool is_head_overdue(TimePoint now) const;

  /// Whether an application has the exchange, or is still charged for its reply.
  bool is_in_use();
  /// What no account bounds of an unsent reply: its first bytes, if the accounts have refused the exchange.
  std::size_t unaccounted_refusal_bytes();
  /// Resets the stream from the server's side. serve() is then due.
  void cancel();

  bool is_done() const { return is_closed_ && stage_ == Stage::finished; }
  bool can_be_reused() const { return stream_.client_state() != ClientState::gone; }

  /// For when the connection closes. Returns whether the client is still owed a reply.
  bool detach();

 private:
  enum class Stage : std::uint8_t {
    head,
    arrived,  ///< the head is complete
    announced,
    finished,
  };

  void announce();
  void check_exchange(TimePoint now);
  void start_body(std::shared_ptr<BodyReader> reader, TimePoint now);
  void read_body(TimePoint now);
  /// Lets a client that has sent much send more at a time. Returns how much that may add to what is held.
  std::size_t widen_window();
  void fail_body(const Rejection& rejection);
  void count_request();
  void pass_reply_on();
  void lose_client();

  Connection& connection_;
  Shard& shard_;
  Session& session_;
  StreamId id_ = 0;

  RequestBuilder builder_;
  Outbox outbox_;
  Http2Stream stream_;

  Stage stage_ = Stage::head;
  std::shared_ptr<BodyReader> body_reader_;  ///< set while the body is being read
  std::string unread_body_;                  ///< at most `window_`
  std::size_t window_ = 0;
  TimePoint reading_since_;    ///< where the time-out of the head or of the body counts from
  TimePoint writing_since_;    ///< the same for the reply
  TimePoint lingering_since_;  ///< when the reply ended, if the request had not. Otherwise `never`

  bool has_request_ended_ = false;
  bool is_counted_ = false;  ///< as a request, or as a bad one
  bool has_asked_for_body_ = false;
  bool has_passed_head_ = false;
  bool awaits_data_ = false;  ///< the session has found the outbox empty, and must be told of more
  bool is_ending_ = false;    ///< the server has ended its reply, or is resetting the stream
  bool is_closed_ = false;
};

}  // namespace reeve::http
