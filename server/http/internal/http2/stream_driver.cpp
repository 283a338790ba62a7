#include "server/http/internal/http2/stream_driver.hpp"

#include <algorithm>
#include <utility>

#include "server/http/internal/shard.hpp"

namespace reeve::http {
namespace {

constexpr std::size_t widest_window = std::size_t{1} << 20;
/// A reply up to this size is one frame, so it delays no other.
constexpr std::size_t short_reply = 16384;

/// Each byte puts a time-out off, up to the present.
TimePoint put_off(TimePoint since, std::size_t bytes, TimePoint now) {
  return std::min(now, since + static_cast<Duration::rep>(bytes) * time_for_a_byte);
}

}  // namespace

StreamDriver::StreamDriver(Connection& connection, Shard& shard, Session& session, const Peer& peer,
                           std::function<void(StreamId)> wake)
    : connection_(connection),
      shard_(shard),
      session_(session),
      stream_(shard.shared(), peer, builder_, outbox_, [this, wake = std::move(wake)] { wake(id_); }) {}

void StreamDriver::begin(StreamId id, TimePoint now) {
  id_ = id;
  stage_ = Stage::head;
  outbox_.clear();
  window_ = Session::first_window;
  reading_since_ = writing_since_ = now;
  lingering_since_ = never;
  has_request_ended_ = is_counted_ = has_asked_for_body_ = has_passed_head_ = false;
  awaits_data_ = is_ending_ = is_closed_ = false;
}

void StreamDriver::field_arrived(std::string_view name, std::string_view value) {
  builder_.add_field(name, value, shard_.limits().max_header_size);
}

void StreamDriver::data_arrived(std::string_view piece) {
  if (stage_ == Stage::finished) {
    session_.consume(id_, piece.size());
  } else {
    unread_body_ += piece;
  }
}

Outbox::Taken StreamDriver::data_wanted(std::span<char> into, TimePoint now) {
  const Outbox::Taken taken = outbox_.take(into);
  writing_since_ = outbox_.size() == 0 ? now : put_off(writing_since_, taken.size, now);
  awaits_data_ = taken.size == 0 && taken.behind == Outbox::State::open;
  if (taken.size == 0 && taken.behind == Outbox::State::aborted) is_ending_ = true;
  return taken;
}

// A client that is still sending may be told to stop (RFC 9113, 8.1), but curl 7.88 then loses a reply that it has not
// yet read. So its data is first discarded for a while, as under HTTP/1.1.
void StreamDriver::reply_ended(TimePoint now) {
  is_ending_ = true;
  if (!has_request_ended_) lingering_since_ = now;
}

bool StreamDriver::stream_closed() {
  is_closed_ = true;
  if (!is_ending_ || outbox_.state() != Outbox::State::ended) lose_client();
  if (stage_ == Stage::head) ++shard_.shared().bad_requests;
  if (stage_ < Stage::announced) stage_ = Stage::finished;
  return !is_ending_;
}

void StreamDriver::serve(TimePoint now) {
  if (stage_ == Stage::arrived) announce();
  if (stage_ == Stage::announced) check_exchange(now);
  if (!is_closed_ && !is_ending_) pass_reply_on();
  if (stage_ != Stage::finished) return;
  if (outbox_.size() == 0) {
    stream_.charge().close();
  } else {
    stream_.charge().shrink(Resource::unsent_replies, outbox_.size());
  }
}

void StreamDriver::announce() {
  const std::optional<Rejection> rejection = builder_.end_head();
  const std::size_t max_body_size = shard_.limits().max_body_size;
  stage_ = Stage::announced;
  stream_.open(connection_.shared_from_this(), max_body_size);
  if (rejection) {
    ++shard_.shared().bad_requests;
    is_counted_ = true;
    stream_.reject(*rejection);
    return;
  }
  if (has_request_ended_ && unread_body_.size() <= max_body_size) {
    if (!unread_body_.empty()) builder_.append_body(std::exchange(unread_body_, {}));
    builder_.end_body();
    count_request();
  }
  stream_.call_handler([this] { shard_.shared().handler(stream_); });
}

void StreamDriver::check_exchange(TimePoint now) {
  Stream::Progress progress = stream_.check(true);
  if (progress.body_reader) start_body(std::move(progress.body_reader), now);
  if (body_reader_) read_body(now);
  if (!progress.is_finished) return;

  stage_ = Stage::finished;
  if (!stream_.has_refused_body()) count_request();
  builder_.clear();
  if (!has_request_ended_ && !is_closed_) session_.consume(id_, unread_body_.size());
  std::string{}.swap(unread_body_);
}

void StreamDriver::start_body(std::shared_ptr<BodyReader> reader, TimePoint now) {
  body_reader_ = std::move(reader);
  reading_since_ = now;
  const bool is_first = !std::exchange(has_asked_for_body_, true);
  if (is_first && builder_.expects_continue() && !has_request_ended_ && !is_closed_ && !stream_.check_body_size()) {
    session_.send_continue(id_);
  }
}

void StreamDriver::read_body(TimePoint now) {
  if (stream_.client_state() == ClientState::gone) {
    fail_body(Stream::broken_off());
    return;
  }
  const std::size_t size = unread_body_.size();
  builder_.append_body(std::exchange(unread_body_, {}));
  reading_since_ = put_off(reading_since_, size, now);

  if (const auto too_large = stream_.check_body_size()) {
    if (!stream_.has_refused_body()) ++shard_.shared().bad_requests;
    fail_body(*too_large);
  } else if (const auto no_room = stream_.hold_body(builder_.request().body.size() + widen_window())) {
    fail_body(*no_room);
  } else if (has_request_ended_) {
    builder_.end_body();
    count_request();
    stream_.call_handler([reader = std::move(body_reader_)] { reader->body_ended(); });
  } else if (size > 0) {
    session_.consume(id_, size);
    if (body_reader_->body_grew() == BodyReader::Flow::pause) body_reader_.reset();
  }
}

std::size_t StreamDriver::widen_window() {
  if (has_request_ended_) return 0;
  const std::uint64_t arrived = builder_.body_size();
  if (window_ < widest_window && arrived >= 2 * window_) {
    window_ = std::min(2 * window_, widest_window);
    session_.set_window(id_, window_);
  }
  return std::min(window_ - Session::first_window, builder_.declared_size().value_or(UINT64_MAX) - arrived);
}

void StreamDriver::fail_body(const Rejection& rejection) {
  is_counted_ = true;
  std::exchange(body_reader_, nullptr)->body_failed(rejection);
}

void StreamDriver::count_request() {
  if (!std::exchange(is_counted_, true)) shard_.count_request();
}

void StreamDriver::pass_reply_on() {
  const Outbox::State state = outbox_.state();
  const std::size_t size = outbox_.size();
  const bool is_whole = state == Outbox::State::ended;
  // The start of an aborted reply is still sent, as it would have been under HTTP/1.1, unless the client is behind.
  const bool is_given_up = state == Outbox::State::no_head ? stage_ == Stage::finished
                                                           : state == Outbox::State::aborted && size > short_reply;
  if (is_given_up || (size > 0 && stream_.taken_back() == Resource::unsent_replies)) {
    cancel();
  } else if (state != Outbox::State::no_head && !has_passed_head_) {
    has_passed_head_ = true;
    if (!is_whole || size > short_reply) session_.interleave(id_);
    session_.send_head(id_, outbox_.head(), !is_whole || size > 0);
  } else if (awaits_data_ && (size > 0 || state != Outbox::State::open)) {
    awaits_data_ = false;
    session_.resume(id_);
  }
}

void StreamDriver::cancel() {
  is_ending_ = true;
  session_.reset(id_, NGHTTP2_INTERNAL_ERROR);
  lose_client();
  if (stage_ == Stage::announced) stream_.wake_event_thread();
}

void StreamDriver::lose_client() {
  stream_.note_client(ClientState::gone);
  outbox_.discard();
}

bool StreamDriver::tick(TimePoint now) {
  const Limits& limits = shard_.limits();
  const bool is_writing = !is_closed_ && !is_ending_ && (outbox_.size() > 0 || outbox_.state() > Outbox::State::open);
  if (!is_writing) writing_since_ = now;

  if (body_reader_ && now >= after(reading_since_, limits.body_timeout)) {
    ++shard_.shared().timeouts;
    fail_body(Stream::too_slow());
  } else if (is_writing && now >= after(writing_since_, limits.write_timeout)) {
    ++shard_.shared().timeouts;
    cancel();
    return true;
  } else if (!is_closed_ && now >= after(lingering_since_, std::min(Connection::linger_time, limits.body_timeout))) {
    lingering_since_ = never;
    session_.reset(id_, NGHTTP2_NO_ERROR);
  }
  return stream_.taken_back() || shard_.shared().is_shutting_down;
}

bool StreamDriver::is_head_overdue(TimePoint now) const {
  return stage_ == Stage::head && now >= after(reading_since_, shard_.limits().header_timeout);
}

bool StreamDriver::is_in_use() {
  return stage_ == Stage::announced || (stage_ == Stage::finished && stream_.charge().holds_connection());
}

std::size_t StreamDriver::unaccounted_refusal_bytes() {
  const bool is_refusal = stage_ == Stage::finished && stream_.charge().is_open() && !is_in_use();
  return is_refusal ? std::min(outbox_.size(), Charge::uncounted_bytes) : 0;
}

bool StreamDriver::detach() {
  outbox_.discard();
  stream_.detach();
  if (body_reader_) fail_body(Stream::broken_off());
  // Another exchange may keep the connection, and so this stream, alive for long.
  if (stream_.check(false).is_finished) {
    stream_.charge().close();
    builder_.clear();
  }
  return !is_closed_;
}

}  // namespace reeve::http
