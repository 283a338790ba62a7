#include "server/http/internal/connection.hpp"

#include <sys/epoll.h>

#include <algorithm>
#include <exception>
#include <new>

#include "server/http/internal/shard.hpp"

namespace reeve::http {
namespace {

class LingeringConnection final : public Connection {
 public:
  explicit LingeringConnection(Parts parts) : Connection(std::move(parts)) {}

  void tick(TimePoint now) override {
    if (now >= std::min(since_ + linger_time, end_of_grace(since_))) close();
  }

  /// It has nothing to lose, so it goes first. A refused one does not count against the limit.
  TimePoint idle_since() override { return parts().is_refused ? never : TimePoint{}; }

 private:
  void started() override { transport().end_output(); }
  bool stopped() override { return false; }

  void proceed(TimePoint /*now*/) override {
    if (!has_input_ended() && transport().socket().has_input()) receive();
    if (has_input_ended()) close();
    consume(unread().size());
    prepare_for_input(true);
  }

  const TimePoint since_ = Clock::now();
};

}  // namespace

void Connection::start(Shard& shard) {
  shard_ = &shard;
  state_ = State::open;
  try {
    started();
    parts_.loop.poller().watch(transport().socket().fd(), Socket::events, *this);
  } catch (const std::exception& error) {
    ++server().accept_failures;
    server().log.error("dropped a connection: {}", error.what());
    close();
  }
  advance(Clock::now());
}

void Connection::on_ready(std::uint32_t events) {
  const auto self = shared_from_this();  // it may close
  const TimePoint now = Clock::now();
  const io::EventLoop::Event event{parts_.loop, "reading a request or sending a reply", now};
  transport().socket().note(events);
  advance(now);
}

void Connection::wake() {
  parts_.loop.post([self = shared_from_this()] { self->advance(Clock::now()); });
}

void Connection::go_on_later() {
  if (goes_on_later_) return;
  parts_.loop.post([self = shared_from_this()] {
    self->goes_on_later_ = false;
    self->advance(Clock::now());
  });
  goes_on_later_ = true;
}

void Connection::advance(TimePoint now) {
  if (!is_open()) return;
  try {
    proceed(now);
  } catch (const std::bad_alloc&) {
    if (!is_open()) return;
    server().log.error("dropped a connection: out of memory");
    close();
  }
}

void Connection::note_output(Transport::Output output) {
  if (output == Transport::Output::broken) {
    is_broken_ = true;
    close();
  } else if (output == Transport::Output::needs_flush) {
    go_on_later();
  }
}

void Connection::receive() {
  const Socket::Input input = transport().receive(input_);
  if (input == Socket::Input::broken) close();
  if (input == Socket::Input::ended) has_input_ended_ = true;
}

void Connection::prepare_for_input(bool wants_input) {
  if (!is_open()) return;
  if (consumed_ >= input_.size() / 2) input_.erase(0, std::exchange(consumed_, 0));
  if (wants_input) {
    if (transport().socket().has_input()) go_on_later();
  } else if (transport().socket().is_severed()) {
    close();
  }
}

void Connection::release_input_memory() {
  constexpr std::size_t kept = 256;
  if (input_.capacity() > kept && input_.empty()) input_.shrink_to_fit();
}

TimePoint Connection::write_deadline() const {
  return transport().unsent() > 0 ? after(transport().waiting_since(), shard().limits().write_timeout) : never;
}

TimePoint Connection::end_of_grace(TimePoint since) const {
  return after(std::max(since, shard().shutdown_began()), shard().limits().shutdown_grace);
}

bool Connection::close_if_idle(TimePoint since) {
  if (!is_open()) return false;
  transport().socket().note(EPOLLIN);
  advance(Clock::now());
  if (is_open() && idle_since() <= since) close();
  return state_ == State::closed;
}

void Connection::hand_over(const std::shared_ptr<Connection>& next) {
  state_ = State::handed_over;
  stopped();
  parts_.loop.poller().forget(transport().socket().fd(), *this);
  next->input_ = std::exchange(input_, {});
  next->consumed_ = std::exchange(consumed_, 0);
  next->has_input_ended_ = has_input_ended_;
  shard().replace(shared_from_this(), next);
  next->start(shard());
}

void Connection::linger() { hand_over(std::make_shared<LingeringConnection>(parts_)); }

void Connection::close() {
  if (!is_open()) return;
  state_ = State::closed;
  const bool owes_reply = stopped() || is_broken_ || transport().unsent() > 0;
  parts_.loop.poller().forget(transport().socket().fd(), *this);
  if (owes_reply) {
    transport().reset();
  } else {
    transport().end_output();
  }
  shard().remove(shared_from_this(), parts_.is_refused);
}

}  // namespace reeve::http
