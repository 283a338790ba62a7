#include "server/http/internal/http1/http1_stream.hpp"

#include <array>
#include <ctime>
#include <iterator>

#include <boost/beast/http/rfc7230.hpp>
#include <fmt/chrono.h>

#include "server/support/errors.hpp"

namespace reeve::http {
namespace {

std::string_view date_line() {
  thread_local std::time_t written_at = 0;
  thread_local std::array<char, sizeof "Date: Thu, 01 Jan 1970 00:00:00 GMT\r\n" - 1> line;
  if (const std::time_t now = std::time(nullptr); now != written_at) {
    // Unlike strftime, fmt ignores the locale, which an application may have changed.
    fmt::format_to_n(line.data(), line.size(), "Date: {:%a, %d %b %Y %H:%M:%S} GMT\r\n", fmt::gmtime(now));
    written_at = now;
  }
  return {line.data(), line.size()};
}

template <typename Buffer, typename... Texts>
void append_texts(Buffer& out, const Texts&... texts) {
  (out.append(std::string_view{texts}), ...);
}

}  // namespace

void Http1Stream::prepare() {
  is_head_ = reader_.is_head();
  closes_ = request().wants_close;
  framing_ = Framing::not_begun;
}

void Http1Stream::reject(const Rejection& rejection) noexcept {
  log_.debug("answered {} to {}: {}", rejection.status, peer_.address, rejection.reason);
  if (framing_ != Framing::not_begun) {
    abort();
    return;
  }
  Buffer out;
  write_error(rejection.status, rejection.reason, out);
  finish(frame({}, true, out), AfterReply::close);
}

void Http1Stream::reply(int status, Headers headers, std::string_view body) noexcept {
  Buffer out;
  start(status, headers, is_head_ && body.empty() ? declared_length(headers).value_or(0) : body.size(), out);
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

void Http1Stream::end(std::string_view last_piece) noexcept {
  REEVE_INVARIANT(framing_ != Framing::not_begun);
  Buffer out;
  const Pieces pieces = frame(last_piece, true, out);
  AfterReply after_reply = closes_ ? AfterReply::close : AfterReply::next_request;
  if (framing_ == Framing::counted && remaining_ > 0) {
    if (client_state() != ClientState::gone) {
      log_.warn("the reply to {} {} ended {} bytes short of its Content-Length", request().method, request().path,
                remaining_);
    }
    after_reply = AfterReply::reset;
  }
  finish(pieces, after_reply);
}

void Http1Stream::transmit(const Pieces& pieces) noexcept {
  if (client_state() == ClientState::gone) return;
  const Transport::Output output = transport_.send(pieces);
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
  if (is_valid(status, headers)) {
    write_head(status, headers, length, out);
  } else {
    write_error(500, "the reply was invalid", out);
  }
}

bool Http1Stream::is_valid(int status, Headers headers) const {
  const auto refuse = [this](std::string_view cause) {
    log_.error("the reply to {} {} became a 500: {}", request().method, request().path, cause);
    return false;
  };
  if (status < 200 || status > 999) return refuse(fmt::format("its status is {}, not from 200 to 999", status));
  for (const auto& [name, value] : headers) {
    if (!is_valid_header_name(name)) return refuse(fmt::format("\"{}\" is not a header name", name));
    if (!is_valid_header_value(value)) return refuse(fmt::format("its header {} holds a control character", name));
  }
  return true;
}

void Http1Stream::write_head(int status, Headers headers, std::optional<std::uint64_t> length, Buffer& out) {
  append_texts(out, "HTTP/1.1 ", fmt::format_int{status}.c_str(), " ", reason_phrase(status), "\r\n", date_line());
  // The next request cannot be found without reading the rest of this one's body.
  closes_ = closes_ || is_last_.load(std::memory_order_relaxed) || reader_.stage() != RequestReader::Stage::complete;
  for (const auto& [name, value] : headers) {
    if (same_name(name, "Connection")) {
      closes_ = closes_ || boost::beast::http::token_list{value}.exists("close");
    } else if (!same_name(name, "Content-Length") && !same_name(name, "Transfer-Encoding") &&
               !same_name(name, "Date")) {
      append_texts(out, name, ": ", value, "\r\n");
    }
  }

  if (status == 204 || status == 304) {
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

void Http1Stream::write_error(int status, std::string_view reason, Buffer& out) {
  static constexpr std::array<Header, 2> headers{{{"Content-Type", "text/plain"}, {"Retry-After", "1"}}};
  const std::string body = fmt::format("{} {}: {}\n", status, reason_phrase(status), reason);
  closes_ = true;
  write_head(status, Headers{headers}.first(status == 503 ? 2 : 1), body.size(), out);
  if (!is_head_) append_texts(out, body);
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
