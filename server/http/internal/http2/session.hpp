// One connection's nghttp2 session, from bytes to bytes. nghttp2 does the framing, header compression, flow control and
// the checks of RFC 9113. This is the only file that calls it. Not thread-safe.
#pragma once

#include <nghttp2/nghttp2.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "server/http/internal/http2/field_list.hpp"
#include "server/http/internal/http2/outbox.hpp"
#include "server/http/limits.hpp"

namespace reeve::http {

using StreamId = std::int32_t;

/// Called from within receive() and next_output(). They may call the session's other functions. If one throws
/// std::bad_alloc, the session fails.
class SessionEvents {
 public:
  /// A head's fields are not mixed with another's, so those that follow belong to this stream.
  virtual void head_began(StreamId id) = 0;
  virtual void field_arrived(std::string_view name, std::string_view value) = 0;
  virtual void head_ended(StreamId id) = 0;
  virtual void data_arrived(StreamId id, std::string_view piece) = 0;
  virtual void request_ended(StreamId id) = 0;

  /// Asks for the next bytes of a reply's body. After an answer of none, it is not asked again until resume().
  virtual Outbox::Taken data_wanted(StreamId id, std::span<char> into) = 0;
  virtual void reply_ended(StreamId id) = 0;
  virtual void stream_closed(StreamId id) = 0;

 protected:
  ~SessionEvents() = default;
};

/// Its functions throw std::bad_alloc. Those that name a stream do nothing if it has closed.
class Session {
 public:
  /// How much of a body a client may send before anything has been consumed.
  static constexpr std::size_t first_window = NGHTTP2_INITIAL_WINDOW_SIZE;

  Session(SessionEvents& events, const Limits& limits);

  /// Takes all of `input`. False if the connection cannot go on.
  bool receive(std::string_view input);

  /// The next bytes to send, which are valid until the next call. Empty if there are none for now, and nothing if the
  /// connection cannot go on.
  std::optional<std::string_view> next_output();

  bool has_output() const;
  /// How many frames wait to be sent, not counting those of bodies.
  std::size_t queued_frames() const;
  /// One side has sent GOAWAY, and no stream is left.
  bool is_over() const;

  void send_continue(StreamId id);
  void send_head(StreamId id, const FieldList& head, bool has_body);
  /// Has the reply share the connection frame by frame with others. Without this, the oldest is sent first.
  void interleave(StreamId id);
  void resume(StreamId id);
  void reset(StreamId id, nghttp2_error_code code);

  /// Lets the client send `size` more bytes of a body.
  void consume(StreamId id, std::size_t size);
  void set_window(StreamId id, std::size_t size);

  /// Asks the client to open no more streams. Those that it has already sent are still served.
  void announce_shutdown();
  /// Tells the client which stream is the last that will be served.
  void go_away(nghttp2_error_code code);

 private:
  std::unique_ptr<nghttp2_session, void (*)(nghttp2_session*)> session_{nullptr, &nghttp2_session_del};
  std::vector<nghttp2_nv> fields_;  ///< kept only for its storage
};

}  // namespace reeve::http
