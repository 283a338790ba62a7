#include "server/http/internal/http2/http2_stream.hpp"

#include <cstdlib>
#include <new>

#include <fmt/format.h>

#include "server/http/internal/reply_head.hpp"
#include "server/support/errors.hpp"

namespace reeve::http {
namespace {

/// A client must refuse a reply that has one of these (RFC 9113, 8.2.2).
bool is_only_for_http1(std::string_view name) {
  return same_name(name, "Keep-Alive") || same_name(name, "Proxy-Connection") || same_name(name, "Upgrade") ||
         same_name(name, "TE");
}

/// HTTP/1.1 ignores the blanks around a value, but HTTP/2 forbids them.
std::string_view without_outer_blanks(std::string_view value) {
  value.remove_prefix(std::min(value.find_first_not_of(" \t"), value.size()));
  return value.substr(0, value.find_last_not_of(" \t") + 1);
}

}  // namespace

void Http2Stream::reply(int status, Headers headers, std::string_view body) noexcept {
  const bool states_other_length = body.empty() && request().method == "HEAD";
  start(status, headers, states_other_length ? declared_length(headers).value_or(0) : body.size());
  finish(body);
}

void Http2Stream::reject(const Rejection& rejection) noexcept {
  log_rejection(rejection);
  if (has_begun()) {
    abort();
    return;
  }
  put_error(rejection);
  finish({});
}

void Http2Stream::begin(int status, Headers headers, std::optional<std::uint64_t> length) noexcept {
  start(status, headers, length);
  put({}, false);
  wake_event_thread();
}

bool Http2Stream::send(std::string_view piece) noexcept {
  REEVE_INVARIANT(has_begun());
  const bool fits = !is_replaced_ && piece.size() <= remaining_.value_or(piece.size());
  if (!piece.empty() && put(piece, false)) wake_event_thread();
  return fits && outbox_.state() != Outbox::State::aborted && client_state() != ClientState::gone;
}

void Http2Stream::end(std::string_view last_piece) noexcept {
  REEVE_INVARIANT(has_begun());
  if (remaining_ > last_piece.size()) {
    log_short_reply(*remaining_ - last_piece.size());
    put(last_piece, false);
    abort();
  } else {
    finish(last_piece);
  }
}

void Http2Stream::abort() noexcept {
  stop_watching();
  if (outbox_.state() == Outbox::State::open) outbox_.put({}, Outbox::State::aborted);
  mark_finished(AfterReply::reset);
}

// No request of HTTP/2 passes check_websocket_handshake().
std::shared_ptr<WebSocket> Http2Stream::accept_websocket(Headers /*extra*/, const WebSocketLimits& /*limits*/,
                                                         std::shared_ptr<WebSocketListener> /*listener*/) noexcept {
  REEVE_INVARIANT(request().protocol == "HTTP/1.1");
  std::abort();
}

void Http2Stream::finish(std::string_view last_piece) noexcept {
  stop_watching();
  put(last_piece, true);
  mark_finished(AfterReply::next_request);
}

void Http2Stream::start(int status, Headers headers, std::optional<std::uint64_t> length) {
  REEVE_INVARIANT(!has_begun());
  if (is_valid_reply(status, headers)) {
    write_head(status, headers, length);
  } else {
    put_error(invalid_reply());
  }
}

void Http2Stream::write_head(int status, Headers headers, std::optional<std::uint64_t> length) {
  FieldList& head = outbox_.head();
  head.add(":status", fmt::format_int{status}.c_str());
  head.add("date", current_date());
  for (const auto& [name, value] : headers) {
    if (!is_written_by_layer(name) && !is_only_for_http1(name)) head.add(name, without_outer_blanks(value));
  }
  if (length && status_has_body(status)) head.add("content-length", fmt::format_int{*length}.c_str());
  has_body_ = status_has_body(status) && request().method != "HEAD";
  remaining_ = has_body_ ? length : std::nullopt;
  is_replaced_ = false;
}

void Http2Stream::put_error(const Rejection& rejection) {
  const ErrorReply error{rejection};
  write_head(error.status, error.headers, error.body.size());
  put(error.body, true);
  is_replaced_ = true;
}

bool Http2Stream::put(std::string_view piece, bool is_last) noexcept {
  if (outbox_.state() > Outbox::State::open) return false;
  if (!has_body_) return outbox_.put({}, Outbox::State::ended);
  if (remaining_) {
    piece = piece.substr(0, *remaining_);
    *remaining_ -= piece.size();
  }
  try {
    return outbox_.put(piece, is_last ? Outbox::State::ended : Outbox::State::open);
  } catch (const std::bad_alloc&) {
    return outbox_.put({}, Outbox::State::aborted);
  }
}

}  // namespace reeve::http
