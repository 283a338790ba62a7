#include "server/http/internal/http1/http1_stream.hpp"

#include <iterator>
#include <utility>

#include "server/http/internal/http1/http1_connection.hpp"
#include "server/http/internal/reply_head.hpp"
#include "server/http/internal/request_head.hpp"
#include "server/http/internal/websocket/frames.hpp"
#include "server/http/internal/websocket/websocket_connection.hpp"
#include "server/support/errors.hpp"

namespace reeve::http {
namespace {

template <typename Buffer, typename... Texts>
void append_texts(Buffer& out, const Texts&... texts) {
  (out.append(std::string_view{texts}), ...);
}

}  // namespace

void Http1Stream::prepare(bool is_pipelined) {
  is_pipelined_ = is_pipelined;
  is_head_ = reader_.is_head();
  closes_ = request().wants_close;
  framing_ = Framing::not_begun;
}

void Http1Stream::reject(const Rejection& rejection) noexcept {
  log_rejection(rejection);
  if (framing_ != Framing::not_begun) {
    abort();
    return;
  }
  Buffer out;
  write_error(rejection, out);
  finish(frame({}, true, out), AfterReply::close);
}

void Http1Stream::reply(int status, Headers headers, std::string_view body) noexcept {
  Buffer out;
  start(status, headers, is_head_ && body.empty() ? declared_length(headers).value_or(0) : body.size(), out);
  if (is_pipelined_ && !closes_) after_next_write_ = More::follows;
  finish(frame(body, true, out), closes_ ? AfterReply::close : AfterReply::next_request);
}

void Http1Stream::begin(int status, Headers headers, std::optional<std::uint64_t> length) noexcept {
  Buffer out;
  start(status, headers, length, out);
  transmit(frame({}, false, out));
}

bool Http1Stream::send(std::string_view piece) noexcept {
  REEVE_INVARIANT(framing_ != Framing::not_begun);
  const bool fits = framing_ != Framing::replaced && (framing_ != Framing::counted || piece.size() <= remaining_);
  Buffer out;
  transmit(frame(piece, false, out));
  return fits && client_state() != ClientState::gone;
}

std::size_t Http1Stream::send_from_file(const UniqueFd& file, std::uint64_t offset, std::size_t size) noexcept {
  if (framing_ != Framing::counted || size > remaining_ || !can_send_from_file() || unsent() > 0) return 0;
  const std::size_t sent = transport_.socket().send_from_file(file, offset, size);
  remaining_ -= sent;
  return sent;
}

void Http1Stream::end(std::string_view last_piece) noexcept {
  REEVE_INVARIANT(framing_ != Framing::not_begun);
  Buffer out;
  const Pieces pieces = frame(last_piece, true, out);
  AfterReply after_reply = closes_ ? AfterReply::close : AfterReply::next_request;
  if (framing_ == Framing::counted && remaining_ > 0) {
    log_short_reply(remaining_);
    after_reply = AfterReply::reset;
  }
  finish(pieces, after_reply);
}

std::shared_ptr<WebSocket> Http1Stream::accept_websocket(Headers extra, const WebSocketLimits& limits,
                                                         std::shared_ptr<WebSocketListener> listener) noexcept {
  REEVE_INVARIANT(framing_ == Framing::not_begun && !has_unread_body());
  const std::shared_ptr<Connection> kept_alive = http1_connection_.shared_from_this();
  const auto socket = std::make_shared<WebSocketConnection>(http1_connection_.parts(), limits, std::move(listener));
  const bool is_valid = is_valid_reply(200, extra);
  if (is_valid) {
    Buffer out;
    append_texts(out, "HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n",
                 "Sec-WebSocket-Accept: ", websocket_accept(request().header("Sec-WebSocket-Key").value_or("")),
                 "\r\n");
    for (const auto& [name, value] : extra) {
      if (!is_written_by_layer(name) && !same_name(name, "Upgrade")) append_texts(out, name, ": ", value, "\r\n");
    }
    append_texts(out, "\r\n");
    socket->adopt_charge(charge());
    finish({std::string_view{out.data(), out.size()}}, AfterReply::upgrade);
  } else {
    socket->refuse_sends();
    reject(invalid_reply());
  }
  http1_connection_.upgrade(socket, is_valid);
  return socket;
}

void Http1Stream::transmit(const Pieces& pieces) noexcept {
  if (client_state() == ClientState::gone) return;
  const Transport::Output output = transport_.send(pieces, std::exchange(after_next_write_, More::no));
  if (output == Transport::Output::broken) note_client(ClientState::gone);
  if (output != Transport::Output::done) wake_event_thread();
}

void Http1Stream::finish(const Pieces& pieces, AfterReply after_reply) noexcept {
  stop_watching();
  transmit(pieces);
  mark_finished(after_reply);
}

void Http1Stream::start(int status, Headers headers, std::optional<std::uint64_t> length, Buffer& out) {
  REEVE_INVARIANT(framing_ == Framing::not_begun);
  if (is_valid_reply(status, headers)) {
    write_head(status, headers, length, out);
  } else {
    write_error(invalid_reply(), out);
  }
}

void Http1Stream::write_head(int status, Headers headers, std::optional<std::uint64_t> length, Buffer& out) {
  append_texts(out, "HTTP/1.1 ", fmt::format_int{status}.c_str(), " ", reason_phrase(status),
               "\r\nDate: ", current_date(), "\r\n");
  // The next request cannot be found without reading the rest of this one's body.
  closes_ = closes_ || is_last_.load(std::memory_order_relaxed) || reader_.stage() != RequestReader::Stage::complete;
  closes_ = closes_ || lists_token(headers, "Connection", "close");
  for (const auto& [name, value] : headers) {
    if (!is_written_by_layer(name)) append_texts(out, name, ": ", value, "\r\n");
  }

  if (!status_has_body(status)) {
    framing_ = Framing::no_body;
  } else if (length) {
    framing_ = Framing::counted;
    remaining_ = *length;
    append_texts(out, "Content-Length: ", fmt::format_int{*length}.c_str(), "\r\n");
  } else if (reader_.is_http_1_0()) {
    framing_ = Framing::until_close;
    closes_ = true;
  } else {
    framing_ = Framing::chunked;
    append_texts(out, "Transfer-Encoding: chunked\r\n");
  }
  if (is_head_) framing_ = Framing::no_body;

  if (closes_) {
    append_texts(out, "Connection: close\r\n");
  } else if (reader_.is_http_1_0()) {
    append_texts(out, "Connection: keep-alive\r\n");
  }
  append_texts(out, "\r\n");
}

void Http1Stream::write_error(const Rejection& rejection, Buffer& out) {
  const ErrorReply error{rejection};
  closes_ = true;
  write_head(error.status, error.headers, error.body.size(), out);
  if (!is_head_) append_texts(out, error.body);
  framing_ = Framing::replaced;
}

Pieces Http1Stream::frame(std::string_view piece, bool is_final, Buffer& out) {
  std::string_view tail;
  if (framing_ == Framing::counted) {
    piece = piece.substr(0, remaining_);
    remaining_ -= piece.size();
  } else if (framing_ == Framing::chunked && !piece.empty()) {
    fmt::format_to(std::back_inserter(out), "{:x}\r\n", piece.size());
    tail = is_final ? "\r\n0\r\n\r\n" : "\r\n";
  } else if (framing_ == Framing::chunked) {
    tail = is_final ? "0\r\n\r\n" : "";
  } else if (framing_ != Framing::until_close) {
    piece = {};
  }
  if (out.size() + piece.size() + tail.size() <= buffer_size) {
    append_texts(out, std::exchange(piece, {}), std::exchange(tail, {}));
  }
  return {std::string_view{out.data(), out.size()}, piece, tail};
}

}  // namespace reeve::http
