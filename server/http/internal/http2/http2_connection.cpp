#include "server/http/internal/http2/http2_connection.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <new>
#include <optional>
#include <utility>

#include "server/http/internal/shard.hpp"

namespace reeve::http {
namespace {

/// A client may reset 500 streams at once, and one more every 30 ms.
constexpr Duration time_for_a_reset = std::chrono::milliseconds(30);
constexpr int resets_at_once = 500;

/// Nothing more is read from a client that provokes more frames than this and does not take them.
constexpr std::size_t max_queued_frames = 2000;
constexpr int writes_per_pass = 8;

}  // namespace

Http2Connection::Http2Connection(Parts parts, const Limits& limits)
    : Connection(std::move(parts)), session_(*this, limits), max_streams_(limits.max_streams) {}

void Http2Connection::started() { ++server().http2_connections; }

void Http2Connection::proceed(TimePoint now) {
  now_ = now;
  if (transport().unsent() > 0) note_output(transport().flush(now));
  if (is_open()) read_frames();
  if (is_open()) serve_due_streams();
  if (is_open()) write_frames();
  if (!is_open()) return;
  if (std::exchange(may_hold_refusals_, false)) limit_unsent_refusals();
  if (!due_.empty()) {
    serve_due_streams();
    if (transport().unsent() == 0 && session_.has_output()) go_on_later();
  }

  if (has_input_ended()) {
    close();  // HTTP/2 has no use for a half-close, so the client has gone
  } else if (transport().unsent() == 0 && session_.is_over()) {
    linger();
  } else {
    prepare_for_input(wants_input());
  }
}

bool Http2Connection::wants_input() const { return session_.queued_frames() < max_queued_frames; }

void Http2Connection::read_frames() {
  if (transport().socket().has_input() && wants_input()) {
    receive();
    if (is_open()) note_output(transport().send_tls_output());
  }
  if (!is_open() || unread().empty()) return;
  const bool can_go_on = session_.receive(unread());
  consume(unread().size());
  if (!can_go_on) close();
}

void Http2Connection::serve_due_streams() {
  {
    const Lock lock{mutex_};
    due_.insert(due_.end(), woken_.begin(), woken_.end());
    woken_.clear();
  }
  for (const StreamId id : due_) {
    const auto entry = streams_.find(id);
    if (entry == streams_.end()) continue;
    std::unique_ptr<StreamDriver>& driver = entry->second;
    driver->serve(now_);
    may_hold_refusals_ = may_hold_refusals_ || driver->unaccounted_refusal_bytes() > 0;
    if (!driver->is_done()) continue;
    if (driver->can_be_reused()) spare_drivers_.push_back(std::move(driver));
    streams_.erase(entry);
    last_stream_ended_ = now_;
  }
  due_.clear();
}

// Frames are made only while the socket takes them, so that a reply which comes later does not queue behind much.
void Http2Connection::write_frames() {
  for (int writes = 0; is_open() && transport().unsent() == 0; ++writes) {
    if (writes == writes_per_pass) {
      go_on_later();
      return;
    }
    std::array<char, 65536> batch;
    std::size_t size = 0;
    std::optional<std::string_view> frame = session_.next_output();
    for (; frame && !frame->empty() && frame->size() <= batch.size() - size; frame = session_.next_output()) {
      size += frame->copy(batch.data() + size, frame->size());
    }
    note_output(frame ? transport().send({std::string_view{batch.data(), size}, *frame}) : Transport::Output::broken);
    if (frame && frame->empty()) return;
  }
}

// A refusal may carry an error page. A client that does not take them holds no more than it could under HTTP/1.1.
void Http2Connection::limit_unsent_refusals() {
  std::size_t total = 0;
  for (const auto& [id, driver] : streams_) {
    const std::size_t size = driver->unaccounted_refusal_bytes();
    total += size;
    if (size == 0 || total <= Charge::uncounted_bytes) continue;
    driver->cancel();
    due_.push_back(id);
  }
}

void Http2Connection::wake_stream(StreamId id) {
  bool is_first = false;
  {
    const Lock lock{mutex_};
    is_first = woken_.empty();
    woken_.push_back(id);
  }
  if (is_first) wake();
}

StreamDriver* Http2Connection::find(StreamId id) const {
  const auto entry = streams_.find(id);
  return entry != streams_.end() ? entry->second.get() : nullptr;
}

StreamDriver* Http2Connection::mark_due(StreamId id) {
  if (due_.empty() || due_.back() != id) due_.push_back(id);
  return find(id);
}

void Http2Connection::head_began(StreamId id) {
  reading_head_ = nullptr;
  // nghttp2 counts only open streams. Those that were reset while their handlers still run must be bounded too.
  if (is_going_away_ || streams_.size() >= 2 * max_streams_) {
    session_.reset(id, NGHTTP2_REFUSED_STREAM);
    count_reset();
    return;
  }
  if (spare_drivers_.empty()) {
    spare_drivers_.push_back(std::make_unique<StreamDriver>(*this, shard(), session_, transport().peer(),
                                                            [this](StreamId woken) { wake_stream(woken); }));
  }
  std::unique_ptr<StreamDriver> driver = std::move(spare_drivers_.back());
  spare_drivers_.pop_back();
  driver->begin(id, now_);
  reading_head_ = streams_.emplace(id, std::move(driver)).first->second.get();
}

void Http2Connection::field_arrived(std::string_view name, std::string_view value) {
  if (reading_head_ != nullptr) reading_head_->field_arrived(name, value);
}

void Http2Connection::head_ended(StreamId id) {
  reading_head_ = nullptr;
  if (StreamDriver* driver = mark_due(id)) driver->head_ended();
}

void Http2Connection::data_arrived(StreamId id, std::string_view piece) {
  if (StreamDriver* driver = mark_due(id)) driver->data_arrived(piece);
}

void Http2Connection::request_ended(StreamId id) {
  if (StreamDriver* driver = mark_due(id)) driver->request_ended();
}

Outbox::Taken Http2Connection::data_wanted(StreamId id, std::span<char> into) {
  StreamDriver* driver = mark_due(id);
  return driver != nullptr ? driver->data_wanted(into, now_) : Outbox::Taken{.behind = Outbox::State::aborted};
}

void Http2Connection::reply_ended(StreamId id) {
  if (StreamDriver* driver = find(id)) driver->reply_ended(now_);
}

void Http2Connection::stream_closed(StreamId id) {
  StreamDriver* driver = mark_due(id);
  if (driver == reading_head_) reading_head_ = nullptr;
  if (driver == nullptr || !driver->stream_closed()) return;
  ++server().reset_streams;
  count_reset();
}

void Http2Connection::count_reset() {
  resets_forgiven_at_ = std::max(resets_forgiven_at_, now_) + time_for_a_reset;
  if (resets_forgiven_at_ > now_ + resets_at_once * time_for_a_reset) go_away(NGHTTP2_ENHANCE_YOUR_CALM);
}

void Http2Connection::go_away(nghttp2_error_code code) {
  if (!std::exchange(is_going_away_, true)) session_.go_away(code);
}

void Http2Connection::tick(TimePoint now) {
  if (now >= write_deadline() || (reading_head_ != nullptr && reading_head_->is_head_overdue(now))) {
    ++server().timeouts;
    close();
    return;
  }
  for (const auto& [id, driver] : streams_) {
    if (driver->tick(now)) due_.push_back(id);
  }
  spare_drivers_.clear();
  release_input_memory();

  // At a shutdown the first GOAWAY names no last stream, since requests may be on their way (RFC 9113, 6.8).
  if (shard().shutdown_began() != never && shutdown_announced_ == never) {
    shutdown_announced_ = now;
    if (!is_going_away_) session_.announce_shutdown();
  }
  const bool has_idled = streams_.empty() && now >= after(last_stream_ended_, shard().limits().idle_timeout);
  if (has_idled || now >= end_of_grace(shutdown_announced_)) go_away(NGHTTP2_NO_ERROR);
  if (!due_.empty() || session_.has_output()) advance(now);
}

TimePoint Http2Connection::idle_since() {
  const bool is_in_use = std::ranges::any_of(streams_, [](const auto& entry) { return entry.second->is_in_use(); });
  return is_in_use ? never : last_stream_ended_;
}

bool Http2Connection::stopped() {
  // A client whose idle connection is closed can safely send again whatever was on its way, if it gets a GOAWAY.
  if (streams_.empty() && !is_going_away_ && !has_input_ended() && transport().unsent() == 0) {
    try {
      go_away(NGHTTP2_NO_ERROR);
      transport().send({session_.next_output().value_or("")});
    } catch (const std::bad_alloc&) {
      // The client sees a bare end.
    }
  }
  bool owes_reply = false;
  for (const auto& [id, driver] : streams_) owes_reply = driver->detach() || owes_reply;
  spare_drivers_.clear();
  return owes_reply;
}

}  // namespace reeve::http
