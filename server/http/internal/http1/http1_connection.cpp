#include "server/http/internal/http1/http1_connection.hpp"

#include <algorithm>
#include <string_view>
#include <utility>

#include "server/http/internal/http2/http2_connection.hpp"
#include "server/http/internal/shard.hpp"
#include "server/http/internal/websocket/websocket_connection.hpp"

namespace reeve::http {
namespace {

constexpr std::size_t max_read_ahead = std::size_t{64} << 10;  // behind a request that is being answered
constexpr std::size_t max_idle_memory = 512;
constexpr int requests_per_pass = 16;

using Stage = RequestReader::Stage;

}  // namespace

Http1Connection::Http1Connection(Parts parts, bool allows_http2)
    : Connection(std::move(parts)),
      stream_(*this, server(), transport(), reader_, [this] { wake(); }),
      allows_http2_(allows_http2) {}

void Http1Connection::started() {
  if (parts().is_refused) reject({503, "the server has too many connections"});
}

void Http1Connection::proceed(TimePoint now) {
  if (transport().socket().has_input() && wants_input()) {
    receive();
    if (has_input_ended() && phase_ == Phase::exchanging) note_input_ended();
  }
  if (is_open() && transport().unsent() > 0) {
    if (phase_ == Phase::exchanging && !body_reader_) since_ = now;  // the idle time starts with the reply's last byte
    note_output(transport().flush(now));
  }
  if (phase_ == Phase::exchanging) check_exchange(now);
  for (int requests = 1; phase_ == Phase::awaiting_head; ++requests) {
    read_head(now);
    if (phase_ != Phase::exchanging) break;
    check_exchange(now);
    if (requests == requests_per_pass) {
      go_on_later();
      break;
    }
  }
  prepare_for_input(wants_input());
}

bool Http1Connection::wants_input() const {
  return !has_input_ended() && (phase_ != Phase::exchanging || body_reader_ || unread().size() < max_read_ahead);
}

void Http1Connection::note_input_ended() {
  stream_.note_client(reader_.request().wants_close ? ClientState::done_sending : ClientState::input_ended);
}

void Http1Connection::consume(std::size_t size) {
  Connection::consume(size);
  if (unread_within_grace_) *unread_within_grace_ -= std::min(*unread_within_grace_, size);
}

void Http1Connection::read_head(TimePoint now) {
  note_output(transport().send_tls_output());
  if (!is_open() || check_for_http2()) return;
  if (!unread().empty()) {
    const Stage before = reader_.stage();
    consume(reader_.read_head(unread(), shard().limits()));
    if (reader_.stage() != before) since_ = now;
  }

  if (reader_.stage() == Stage::body || reader_.stage() == Stage::complete) {
    announce(now);
  } else if (reader_.stage() == Stage::rejected || (has_input_ended() && reader_.stage() == Stage::head)) {
    ++server().bad_requests;
    reject(reader_.stage() == Stage::rejected ? reader_.rejection() : Stream::broken_off());
  } else if (has_input_ended()) {
    close();
  }
}

bool Http1Connection::check_for_http2() {
  if (!allows_http2_ || has_served_ || reader_.stage() != Stage::idle) return false;
  if (!unread().starts_with(Http2Connection::preface)) {
    return Http2Connection::preface.starts_with(unread()) && !has_input_ended();
  }
  hand_over(std::make_shared<Http2Connection>(parts(), shard().limits()));
  return true;
}

void Http1Connection::announce(TimePoint now) {
  is_counted_ = reader_.stage() == Stage::complete;
  if (is_counted_) shard().count_request();
  mark_last_reply(now);
  open_exchange();
  stream_.call_handler([this] { server().handler(stream_); });
}

void Http1Connection::reject(const Rejection& rejection) {
  is_counted_ = true;
  open_exchange();
  stream_.reject(rejection);
}

void Http1Connection::open_exchange() {
  phase_ = Phase::exchanging;
  is_finished_ = false;
  stream_.prepare(reader_.stage() == Stage::complete && unread().find("\r\n\r\n") != std::string_view::npos);
  stream_.open(shared_from_this(), shard().limits().max_body_size);
  if (has_input_ended()) note_input_ended();
}

void Http1Connection::check_exchange(TimePoint now) {
  if (body_reader_) read_body(now);
  if (!is_open()) return;

  // The event thread must hear of the reply at once if there is more to do, or a large body to free.
  const bool holds_large_body = reader_.body_size() > BodyBuffer::small_size;
  wakes_at_finish_ = !unread().empty() || has_input_ended() || holds_large_body || is_long_exchange(now);
  Stream::Progress progress = stream_.check(wakes_at_finish_);

  // If its room has been taken back, a client that is slow to take the reply is dropped.
  const bool has_lost_room = transport().unsent() > 0 && stream_.taken_back() == Resource::unsent_replies;
  if (stream_.client_state() == ClientState::gone || has_lost_room ||
      (progress.is_finished && progress.after_reply == AfterReply::reset)) {
    close();
  } else if (progress.body_reader) {
    start_body(std::move(progress.body_reader), now);
  } else if (progress.is_finished && progress.after_reply != AfterReply::upgrade) {
    is_finished_ = true;
    stream_.charge().shrink(Resource::unsent_replies, transport().unsent());
    if (transport().unsent() == 0) end_exchange(progress, now);
  }
}

void Http1Connection::start_body(std::shared_ptr<BodyReader> reader, TimePoint now) {
  body_reader_ = std::move(reader);
  since_ = now;
  go_on_later();
  if (const auto too_large = stream_.check_body_size()) {
    if (!stream_.has_refused_body()) ++server().bad_requests;
    fail_body(*too_large);
  } else if (reader_.take_expectation()) {
    note_output(transport().send({"HTTP/1.1 100 Continue\r\n\r\n"}));
  }
}

void Http1Connection::read_body(TimePoint now) {
  note_output(transport().send_tls_output());
  if (!is_open()) return;
  const std::size_t size_before = reader_.body_size();
  const std::size_t used = reader_.read_body(unread(), shard().limits(), stream_.body_limit());
  consume(used);
  since_ = std::min(now, since_ + static_cast<Duration::rep>(used) * time_for_a_byte);

  if (reader_.stage() == Stage::rejected || (has_input_ended() && reader_.stage() != Stage::complete)) {
    ++server().bad_requests;
    fail_body(reader_.stage() == Stage::rejected ? reader_.rejection() : Stream::broken_off());
  } else if (const auto no_room = stream_.hold_body(reader_.request().body.size())) {
    fail_body(*no_room);
  } else if (reader_.stage() == Stage::complete) {
    is_counted_ = true;
    shard().count_request();
    mark_last_reply(now);
    stream_.call_handler([reader = std::move(body_reader_)] { reader->body_ended(); });
  } else if (reader_.body_size() > size_before && body_reader_->body_grew() == BodyReader::Flow::pause) {
    body_reader_.reset();
  }
}

void Http1Connection::fail_body(const Rejection& rejection) {
  is_counted_ = true;
  std::exchange(body_reader_, nullptr)->body_failed(rejection);
}

void Http1Connection::end_exchange(const Stream::Progress& progress, TimePoint now) {
  if (!is_counted_ && !stream_.has_refused_body()) shard().count_request();  // it was answered before its body was read
  const bool expects_nothing = reader_.stage() == Stage::complete && reader_.request().wants_close && unread().empty();
  reader_.reset();
  stream_.charge().close();
  if (stream_.is_pipelined() && push_due_ <= now) push_due_ = shard().push_soon(parts().transport, now);
  if (progress.after_reply == AfterReply::next_request) {
    phase_ = Phase::awaiting_head;
    has_served_ = true;
    since_ = std::max(progress.finished_at, since_);
  } else if (has_input_ended() || expects_nothing) {
    close();
  } else {
    linger();
  }
}

void Http1Connection::upgrade(const std::shared_ptr<WebSocketConnection>& socket, bool is_accepted) {
  if (!server().try_add_use()) {
    socket->never_starts();
    return;
  }
  parts().loop.post([this, self = shared_from_this(), socket, is_accepted] {
    if (is_accepted && is_open()) {
      hand_over(socket);
    } else {
      socket->never_starts();
    }
    server().end_use();
  });
}

// At a shutdown, pipelined requests that came within the grace are still answered. Later ones are not, or a pipeline
// might never end.
void Http1Connection::mark_last_reply(TimePoint now) {
  if (shard().shutdown_began() == never || reader_.stage() != Stage::complete) return;
  if (!unread_within_grace_ && now >= after(shard().shutdown_began(), shard().limits().shutdown_grace))
    unread_within_grace_ = unread().size();
  const std::string_view waiting = unread().substr(0, unread_within_grace_.value_or(std::string_view::npos));
  stream_.set_last(waiting.find_first_not_of("\r\n") == std::string_view::npos);
}

void Http1Connection::tick(TimePoint now) {
  // A reply that stays open for hours costs a sweep no lock, since its stream wakes this thread when it must.
  if (phase_ == Phase::exchanging && (!wakes_at_finish_ || stream_.taken_back() || server().is_shutting_down)) {
    mark_last_reply(now);
    advance(now);
  }
  if (!is_open()) return;
  if (now >= deadline()) {
    expire();
    advance(now);
  } else if (phase_ == Phase::awaiting_head && reader_.stage() == Stage::idle) {
    if (reader_.memory() > max_idle_memory) reader_.release_memory();
    release_input_memory();
  } else if (is_long_exchange(now)) {
    release_input_memory();
  }
}

bool Http1Connection::is_long_exchange(TimePoint now) const { return now - since_ > std::chrono::seconds(1); }

TimePoint Http1Connection::deadline() const {
  const Limits& limits = shard().limits();
  if (body_reader_) return after(since_, limits.body_timeout);
  if (phase_ == Phase::exchanging) return write_deadline();
  if (reader_.stage() == Stage::idle) return std::min(after(since_, limits.idle_timeout), end_of_grace(since_));
  return after(since_, limits.header_timeout);
}

void Http1Connection::expire() {
  const bool is_mid_head = phase_ == Phase::awaiting_head && reader_.stage() != Stage::idle;
  if (is_mid_head || phase_ == Phase::exchanging) ++server().timeouts;
  if (is_mid_head) {
    reject({408, "the header took too long"});
  } else if (body_reader_) {
    fail_body(Stream::too_slow());
  } else {
    close();
  }
}

TimePoint Http1Connection::idle_since() {
  if (phase_ == Phase::exchanging) advance(Clock::now());  // its reply may have gone without waking this thread
  if (parts().is_refused) return never;                    // it does not count against the limit
  if (phase_ == Phase::exchanging && is_finished_ && !stream_.charge().holds_connection()) return {};
  if (phase_ != Phase::awaiting_head) return never;
  return has_served_ ? since_ : since_ + time_for_first_request;
}

bool Http1Connection::stopped() {
  phase_ = Phase::stopped;
  const bool owes_reply = stream_.detach();
  if (body_reader_) fail_body(Stream::broken_off());
  return owes_reply;
}

}  // namespace reeve::http
