#include "server/http/internal/http1/http1_connection.hpp"

#include <algorithm>
#include <exception>

#include "server/http/internal/shard.hpp"

namespace reeve::http {
namespace {

constexpr std::size_t max_read_ahead = std::size_t{64} << 10;  // behind a request that is being answered
constexpr std::size_t max_idle_memory = 768;
constexpr std::size_t max_reused_memory = std::size_t{64} << 10;
constexpr int requests_per_turn = 16;
constexpr Duration linger_time = std::chrono::seconds(5);

/// Each byte of a body puts its time-out off by this much, so a trickle cannot hold a connection and its memory for
/// ever.
constexpr Duration time_for_a_byte = std::chrono::milliseconds(2);

}  // namespace

using Stage = RequestReader::Stage;

Connection::Connection(Shard& shard, AcceptedSocket accepted)
    : shard_(shard),
      loop_(shard.loop()),
      is_refused_(accepted.is_refused),
      socket_(std::move(accepted.fd)),
      tls_(accepted.certificate ? std::make_unique<TlsSession>(*accepted.certificate) : nullptr),
      body_memory_(shard.shared().body_memory),
      channel_(socket_, tls_.get(), [this] { wake(); }),
      responder_(channel_, reader_.request(), std::move(accepted.peer), shard.shared().log) {}

void Connection::start() {
  loop_.poller().watch(socket_.fd(), Socket::events, *this);
  if (is_refused_) refuse(503, "the server has too many connections");
  advance(since_);
}

void Connection::advance(TimePoint now) {
  try {
    if (socket_.has_input() && wants_input()) receive();
    if (phase_ != Phase::closed) take_turn(now);
    if (phase_ != Phase::closed) await_input();
  } catch (const std::bad_alloc&) {
    if (phase_ == Phase::closed) return;
    shard_.shared().log.error("dropped a connection: out of memory");
    close();
  }
}

void Connection::take_turn(TimePoint now) {
  for (int requests = 0; requests < requests_per_turn; ++requests) {
    if (phase_ == Phase::answering || has_unsent_) check_channel(now);
    if (phase_ != Phase::reading || !read_request(now)) return;
  }
  go_on_later();
}

// Returns whether an exchange was opened.
bool Connection::read_request(TimePoint now) {
  if (tls_) channel_.send_tls_output();
  if (!unread().empty()) parse(now);
  if (reader_.stage() == Stage::rejected) {
    ++shard_.shared().bad_requests;
    refuse(reader_.rejection().status, reader_.rejection().reason);
  } else if (!body_memory_.grow_to(reader_.body_size(), shard_.limits().max_body_memory)) {
    if (shard_.shared().body_warnings.allows(now)) {
      shard_.shared().log.warn("refusing large request bodies: together they have reached the limit of {} bytes",
                               shard_.limits().max_body_memory);
    }
    refuse(503, "the server holds too many large request bodies");
  } else if (reader_.stage() == Stage::complete) {
    dispatch(now);
  } else if (input_ended_ && reader_.stage() != Stage::idle) {
    ++shard_.shared().bad_requests;
    refuse(400, "the request breaks off");
  } else if (input_ended_) {
    close();
  } else if (reader_.take_expectation()) {
    channel_.send({"HTTP/1.1 100 Continue\r\n\r\n"});
  }
  return phase_ == Phase::answering;
}

void Connection::parse(TimePoint now) {
  const Stage before = reader_.stage();
  const std::size_t used = reader_.read(unread(), shard_.limits());
  consumed_ += used;
  if (owed_) *owed_ -= std::min(*owed_, used);
  if (reader_.stage() != before) {
    since_ = now;
  } else if (before == Stage::body) {
    since_ = std::min(now, since_ + static_cast<Duration::rep>(used) * time_for_a_byte);
  }
}

void Connection::open_exchange() {
  phase_ = Phase::answering;
  responder_.prepare(reader_.is_head(), shard_.limits().stream_buffer);
  channel_.open(shared_from_this());
}

void Connection::dispatch(TimePoint now) {
  shard_.count_request();
  mark_last_reply(now);
  open_exchange();
  try {
    shard_.shared().handler(responder_);
  } catch (const std::exception& error) {
    shard_.shared().log.error("{} {} failed: {}", reader_.request().method, reader_.request().path, error.what());
    responder_.fail(500, "the request could not be handled");
  }
}

void Connection::refuse(int status, std::string_view reason) {
  shard_.shared().log.debug("answered {} to {}: {}", status, responder_.peer().address, reason);
  open_exchange();
  responder_.fail(status, reason);
}

// Pipelined requests that came within the grace are answered too. Later ones are not, or a pipeline might never end.
void Connection::mark_last_reply(TimePoint now) {
  if (shard_.shutdown_began() == never) return;
  if (!owed_ && now >= after(shard_.shutdown_began(), shard_.limits().shutdown_grace)) owed_ = unread().size();
  const std::string_view waiting = unread().substr(0, owed_.value_or(std::string_view::npos));
  responder_.set_last(waiting.find_first_not_of("\r\n") == std::string_view::npos);
}

void Connection::check_channel(TimePoint now) {
  const bool is_large = reader_.memory() > max_reused_memory;
  const Channel::Progress progress = channel_.progress(!unread().empty() || input_ended_ || is_large);
  has_unsent_ = progress.has_unsent;
  if (channel_.client_state() == ClientState::gone || (progress.finished && progress.sequel == AfterReply::reset)) {
    close();
    return;
  }
  if (phase_ != Phase::answering) return;

  since_ = progress.moved_at;
  if (!progress.finished || has_unsent_) return;
  if (progress.sequel == AfterReply::close) {
    linger(now);
    return;
  }
  phase_ = Phase::reading;
  forget_request();
  if (is_large) reader_.release_memory();
}

void Connection::forget_request() {
  reader_.reset();
  body_memory_.release();
}

void Connection::linger(TimePoint now) {
  const bool expects_nothing = reader_.stage() == Stage::complete && reader_.request().wants_close && unread().empty();
  phase_ = Phase::lingering;
  since_ = now;
  end_tls();
  socket_.end_output();
  forget_request();
  reader_.release_memory();
  if (input_ended_ || expects_nothing) close();
}

// Only when nothing is unsent. If the socket has no room even for this, the client sees a bare end.
void Connection::end_tls() {
  if (tls_) socket_.send({tls_->take_closing_output()});
}

bool Connection::wants_input() const {
  return phase_ != Phase::closed && !input_ended_ && (phase_ != Phase::answering || unread().size() < max_read_ahead);
}

void Connection::receive() {
  Socket::Input input = socket_.receive(tls_ ? tls_->arrived() : input_);
  if (tls_ && input == Socket::Input::data) input = tls_->decrypt(input_);
  if (input == Socket::Input::broken || (input == Socket::Input::ended && phase_ == Phase::lingering)) {
    close();
  } else if (input == Socket::Input::ended) {
    input_ended_ = true;
    channel_.note_input_ended();
  }
}

void Connection::await_input() {
  if (phase_ == Phase::lingering) consumed_ = input_.size();
  if (consumed_ >= input_.size() / 2) input_.erase(0, std::exchange(consumed_, 0));

  if (wants_input()) {
    if (socket_.has_input()) go_on_later();
  } else if (socket_.is_severed() && phase_ != Phase::lingering) {
    close();
  }
}

void Connection::on_ready(std::uint32_t events) {
  const auto self = shared_from_this();  // it may close
  const TimePoint now = Clock::now();
  const io::EventLoop::Event event{loop_, "reading a request or sending a reply", now};
  socket_.note(events);
  advance(now);
}

void Connection::go_on_later() {
  if (goes_on_later_) return;
  loop_.post([self = shared_from_this()] {
    self->goes_on_later_ = false;
    self->resume();
  });
  goes_on_later_ = true;
}

void Connection::wake() {
  loop_.post([self = shared_from_this()] { self->resume(); });
}

void Connection::resume() {
  if (phase_ == Phase::closed) return;
  const TimePoint now = Clock::now();
  if (phase_ == Phase::reading) check_channel(now);  // for a 100 Continue, or a handshake
  advance(now);
}

void Connection::tick(TimePoint now) {
  if (phase_ == Phase::answering) {
    mark_last_reply(now);
    advance(now);
  }
  if (phase_ == Phase::closed) return;
  if (now >= deadline()) {
    expire();
  } else if (phase_ == Phase::reading && reader_.stage() == Stage::idle) {
    release_memory();
  }
}

TimePoint Connection::deadline() const {
  const Limits& limits = shard_.limits();
  const TimePoint end_of_grace = after(std::max(since_, shard_.shutdown_began()), limits.shutdown_grace);
  if (phase_ == Phase::answering) return has_unsent_ ? after(since_, limits.write_timeout) : never;
  if (phase_ == Phase::lingering) return std::min(since_ + linger_time, end_of_grace);
  if (reader_.stage() == Stage::idle) return std::min(after(since_, limits.idle_timeout), end_of_grace);
  return after(since_, reader_.stage() == Stage::header ? limits.header_timeout : limits.body_timeout);
}

void Connection::expire() {
  const bool is_mid_request = phase_ == Phase::reading && reader_.stage() != Stage::idle;
  if (is_mid_request || phase_ == Phase::answering) ++shard_.shared().timeouts;
  if (is_mid_request) {
    refuse(408, reader_.stage() == Stage::header ? "the header took too long" : "the body came too slowly");
  } else {
    close();
  }
}

void Connection::release_memory() {
  if (reader_.memory() + input_.capacity() <= max_idle_memory) return;
  reader_.release_memory();
  input_.shrink_to_fit();
}

void Connection::close() {
  if (std::exchange(phase_, Phase::closed) == Phase::closed) return;
  const bool owes_reply = channel_.detach();
  loop_.poller().forget(socket_.fd(), *this);
  if (owes_reply) {
    socket_.reset();
  } else {
    end_tls();
  }
  shard_.remove(shared_from_this(), is_refused_);
}

}  // namespace reeve::http
