#include "server/http/internal/http1/http1_connection.hpp"

#include <sys/epoll.h>

#include <algorithm>
#include <new>
#include <utility>

#include "server/http/internal/shard.hpp"

namespace reeve::http {
namespace {

constexpr std::size_t max_read_ahead = std::size_t{64} << 10;  // behind a request that is being answered
constexpr std::size_t max_idle_memory = 768;
constexpr int requests_per_pass = 16;
/// A new connection does not count as idle for so long, since its client is probably about to send.
constexpr Duration time_for_first_request = std::chrono::milliseconds(50);
constexpr Duration linger_time = std::chrono::seconds(5);

using Stage = RequestReader::Stage;

}  // namespace

Http1Connection::Http1Connection(Shard& shard, AcceptedSocket accepted)
    : shard_(shard),
      loop_(shard.loop()),
      is_refused_(accepted.is_refused),
      transport_(std::move(accepted.fd), accepted.certificate.get()),
      stream_(transport_, reader_, std::move(accepted.peer), shard.shared().log, [this] { wake(); }) {}

void Http1Connection::start() {
  loop_.poller().watch(transport_.socket().fd(), Socket::events, *this);
  if (is_refused_) reject({503, "the server has too many connections"});
  advance(since_);
}

void Http1Connection::on_ready(std::uint32_t events) {
  const auto self = shared_from_this();  // it may close
  const TimePoint now = Clock::now();
  const io::EventLoop::Event event{loop_, "reading a request or sending a reply", now};
  transport_.socket().note(events);
  advance(now);
}

void Http1Connection::wake() {
  loop_.post([self = shared_from_this()] { self->advance(Clock::now()); });
}

void Http1Connection::go_on_later() {
  if (goes_on_later_) return;
  loop_.post([self = shared_from_this()] {
    self->goes_on_later_ = false;
    self->advance(Clock::now());
  });
  goes_on_later_ = true;
}

void Http1Connection::advance(TimePoint now) {
  if (phase_ == Phase::closed) return;
  try {
    if (transport_.socket().has_input() && wants_input()) receive();
    if (phase_ != Phase::closed && transport_.unsent() > 0) flush(now);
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
    if (phase_ != Phase::closed) prepare_for_input();
  } catch (const std::bad_alloc&) {
    if (phase_ == Phase::closed) return;
    shard_.shared().log.error("dropped a connection: out of memory");
    close();
  }
}

bool Http1Connection::wants_input() const {
  return !input_ended_ && (phase_ != Phase::exchanging || body_reader_ || unread().size() < max_read_ahead);
}

void Http1Connection::receive() {
  const Socket::Input input = transport_.receive(input_);
  if (input == Socket::Input::broken || (input == Socket::Input::ended && phase_ == Phase::lingering)) {
    close();
  } else if (input == Socket::Input::ended) {
    input_ended_ = true;
    if (phase_ == Phase::exchanging) note_input_ended();
  }
}

void Http1Connection::note_input_ended() {
  stream_.note_client(reader_.request().wants_close ? ClientState::done_sending : ClientState::input_ended);
}

void Http1Connection::prepare_for_input() {
  if (phase_ == Phase::lingering) consumed_ = input_.size();
  if (consumed_ >= input_.size() / 2) input_.erase(0, std::exchange(consumed_, 0));
  if (wants_input()) {
    if (transport_.socket().has_input()) go_on_later();
  } else if (transport_.socket().is_severed() && phase_ != Phase::lingering) {
    close();
  }
}

void Http1Connection::consume(std::size_t size) {
  consumed_ += size;
  if (unread_within_grace_) *unread_within_grace_ -= std::min(*unread_within_grace_, size);
}

void Http1Connection::flush(TimePoint now) {
  if (phase_ == Phase::exchanging && !body_reader_) since_ = now;  // the idle time starts with the reply's last byte
  note_output(transport_.flush(now));
}

void Http1Connection::note_output(Transport::Output output) {
  if (output == Transport::Output::broken) {
    stream_.note_client(ClientState::gone);
    close();
  } else if (output == Transport::Output::needs_flush) {
    go_on_later();
  }
}

void Http1Connection::read_head(TimePoint now) {
  note_output(transport_.send_tls_output());
  if (phase_ == Phase::closed) return;
  if (!unread().empty()) {
    const Stage before = reader_.stage();
    consume(reader_.read_head(unread(), shard_.limits()));
    if (reader_.stage() != before) since_ = now;
  }

  if (reader_.stage() == Stage::body || reader_.stage() == Stage::complete) {
    announce(now);
  } else if (reader_.stage() == Stage::rejected || (input_ended_ && reader_.stage() == Stage::head)) {
    ++shard_.shared().bad_requests;
    reject(reader_.stage() == Stage::rejected ? reader_.rejection() : Stream::broken_off());
  } else if (input_ended_) {
    close();
  }
}

void Http1Connection::announce(TimePoint now) {
  is_counted_ = reader_.stage() == Stage::complete;
  if (is_counted_) shard_.count_request();
  mark_last_reply(now);
  open_exchange();
  call_handler([this] { shard_.shared().handler(stream_); });
}

template <typename Call>
void Http1Connection::call_handler(const Call& call) {
  try {
    call();
  } catch (const std::exception& error) {
    shard_.shared().log.error("{} {} failed: {}", reader_.request().method, reader_.request().path, error.what());
    stream_.reject({500, "the request could not be handled"});
  }
}

void Http1Connection::reject(const Rejection& rejection) {
  is_counted_ = true;
  open_exchange();
  stream_.reject(rejection);
}

void Http1Connection::open_exchange() {
  phase_ = Phase::exchanging;
  is_finished_ = false;
  stream_.prepare();
  stream_.open(shared_from_this());
  if (input_ended_) note_input_ended();
}

void Http1Connection::check_exchange(TimePoint now) {
  if (body_reader_) read_body(now);
  if (phase_ == Phase::closed) return;

  // The event thread must hear of the reply at once if there is more to do, or a large body to free.
  const bool holds_large_body = reader_.body_size() > BodyBuffer::small_size;
  Stream::Progress progress = stream_.check(!unread().empty() || input_ended_ || holds_large_body);

  if (stream_.client_state() == ClientState::gone ||
      (progress.is_finished && progress.after_reply == AfterReply::reset)) {
    close();
  } else if (progress.body_reader) {
    body_reader_ = std::move(progress.body_reader);
    since_ = now;
    if (reader_.take_expectation()) note_output(transport_.send({"HTTP/1.1 100 Continue\r\n\r\n"}));
    go_on_later();
  } else if (progress.is_finished && transport_.unsent() == 0) {
    end_exchange(progress, now);
  } else if (progress.is_finished) {
    is_finished_ = true;
    charge_for_unsent();
  }
}

// The charge shrinks as the client reads. If it has been taken back, the client is dropped.
void Http1Connection::charge_for_unsent() {
  if (stream_.taken_back() == Resource::unsent_replies) {
    close();
  } else {
    stream_.charge().shrink_reply(transport_.unsent());
  }
}

void Http1Connection::read_body(TimePoint now) {
  note_output(transport_.send_tls_output());
  if (phase_ == Phase::closed) return;
  const std::size_t size_before = reader_.body_size();
  const std::size_t used = reader_.read_body(unread(), shard_.limits());
  consume(used);
  since_ = std::min(now, since_ + static_cast<Duration::rep>(used) * time_for_a_byte);

  if (reader_.stage() == Stage::rejected || (input_ended_ && reader_.stage() != Stage::complete)) {
    ++shard_.shared().bad_requests;
    fail_body(reader_.stage() == Stage::rejected ? reader_.rejection() : Stream::broken_off());
  } else if (stream_.taken_back() || !stream_.charge().hold_bytes(Resource::request_bodies, reader_.body_size())) {
    const Resource lacking = stream_.taken_back().value_or(Resource::request_bodies);
    fail_body({503, std::string{describe_lack_of(lacking)}, lacking});
  } else if (reader_.stage() == Stage::complete) {
    is_counted_ = true;
    shard_.count_request();
    mark_last_reply(now);
    call_handler([reader = std::move(body_reader_)] { reader->body_ended(); });
  } else if (reader_.body_size() > size_before && body_reader_->body_grew() == BodyReader::Flow::pause) {
    body_reader_.reset();
  }
}

void Http1Connection::fail_body(const Rejection& rejection) {
  is_counted_ = true;
  std::exchange(body_reader_, nullptr)->body_failed(rejection);
}

void Http1Connection::end_exchange(const Stream::Progress& progress, TimePoint now) {
  if (!is_counted_) shard_.count_request();  // it was answered before its body was read
  const bool expects_nothing = reader_.stage() == Stage::complete && reader_.request().wants_close && unread().empty();
  reader_.reset();
  stream_.charge().close();
  if (progress.after_reply == AfterReply::next_request) {
    phase_ = Phase::awaiting_head;
    has_served_ = true;
    since_ = std::max(progress.finished_at, since_);
  } else if (input_ended_ || expects_nothing) {
    close();
  } else {
    linger(now);
  }
}

void Http1Connection::linger(TimePoint now) {
  phase_ = Phase::lingering;
  since_ = now;
  transport_.end_output();
  reader_.release_memory();
}

// At a shutdown, pipelined requests that came within the grace are still answered. Later ones are not, or a pipeline
// might never end.
void Http1Connection::mark_last_reply(TimePoint now) {
  if (shard_.shutdown_began() == never || reader_.stage() != Stage::complete) return;
  if (!unread_within_grace_ && now >= after(shard_.shutdown_began(), shard_.limits().shutdown_grace))
    unread_within_grace_ = unread().size();
  const std::string_view waiting = unread().substr(0, unread_within_grace_.value_or(std::string_view::npos));
  stream_.set_last(waiting.find_first_not_of("\r\n") == std::string_view::npos);
}

void Http1Connection::tick(TimePoint now) {
  if (phase_ == Phase::exchanging) {
    mark_last_reply(now);
    advance(now);
  }
  if (phase_ == Phase::closed) return;
  if (now >= deadline()) {
    expire();
    advance(now);
  } else if (phase_ == Phase::awaiting_head && reader_.stage() == Stage::idle) {
    release_memory();
  }
}

TimePoint Http1Connection::deadline() const {
  const Limits& limits = shard_.limits();
  const TimePoint end_of_grace = after(std::max(since_, shard_.shutdown_began()), limits.shutdown_grace);
  if (body_reader_) return after(since_, limits.body_timeout);
  if (phase_ == Phase::exchanging) {
    return transport_.unsent() > 0 ? after(transport_.waiting_since(), limits.write_timeout) : never;
  }
  if (phase_ == Phase::lingering) return std::min(since_ + linger_time, end_of_grace);
  if (reader_.stage() == Stage::idle) return std::min(after(since_, limits.idle_timeout), end_of_grace);
  return after(since_, limits.header_timeout);
}

void Http1Connection::expire() {
  const bool is_mid_head = phase_ == Phase::awaiting_head && reader_.stage() != Stage::idle;
  if (is_mid_head || phase_ == Phase::exchanging) ++shard_.shared().timeouts;
  if (is_mid_head) {
    reject({408, "the header took too long"});
  } else if (body_reader_) {
    fail_body({408, "the body came too slowly"});
  } else {
    close();
  }
}

TimePoint Http1Connection::idle_since() {
  if (phase_ == Phase::exchanging) advance(Clock::now());  // its reply may have gone without waking this thread
  if (is_refused_) return never;                           // it does not count against the limit
  if (phase_ == Phase::lingering) return {};               // it has nothing to lose, so it goes first
  if (phase_ == Phase::exchanging && is_finished_ && !stream_.charge().holds_connection()) return {};
  if (phase_ != Phase::awaiting_head) return never;
  return has_served_ ? since_ : since_ + time_for_first_request;
}

bool Http1Connection::close_if_idle(TimePoint since) {
  if (phase_ == Phase::closed) return false;
  transport_.socket().note(EPOLLIN);
  advance(Clock::now());
  if (phase_ != Phase::closed && idle_since() <= since) close();
  return phase_ == Phase::closed;
}

void Http1Connection::release_memory() {
  if (reader_.memory() + input_.capacity() <= max_idle_memory) return;
  reader_.release_memory();
  input_.shrink_to_fit();
}

void Http1Connection::close() {
  if (std::exchange(phase_, Phase::closed) == Phase::closed) return;
  const bool owes_reply = stream_.detach() || transport_.unsent() > 0;
  loop_.poller().forget(transport_.socket().fd(), *this);
  if (owes_reply) {
    transport_.reset();
  } else {
    transport_.end_output();
  }
  if (body_reader_) fail_body(Stream::broken_off());
  shard_.remove(shared_from_this(), is_refused_);
}

}  // namespace reeve::http
