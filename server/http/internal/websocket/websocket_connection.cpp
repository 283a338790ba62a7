#include "server/http/internal/websocket/websocket_connection.hpp"

#include <algorithm>
#include <string>
#include <utility>

#include "server/http/internal/shard.hpp"

namespace reeve::http {
namespace {

/// Reading goes on behind a message that waits, in order to notice a client that has gone.
constexpr std::size_t max_unread_frames = std::size_t{64} << 10;
constexpr int reads_per_pass = 64;
constexpr std::string_view connection_lost = "the connection was lost";

}  // namespace

WebSocketConnection::WebSocketConnection(Parts parts, const WebSocketLimits& limits,
                                         std::shared_ptr<WebSocketListener> listener)
    : Connection(std::move(parts)), limits_(limits), listener_(std::move(listener)), reader_(limits.max_message_size) {}

void WebSocketConnection::adopt_charge(Charge& charge) {
  const Lock lock{mutex_};
  charge_.transfer_from(charge);
}

void WebSocketConnection::refuse_sends() {
  const Lock lock{mutex_};
  drop("the reply to the handshake was invalid");
}

void WebSocketConnection::never_starts() {
  {
    const Lock lock{mutex_};
    drop(connection_lost);
    charge_.close();
  }
  tell_listener();
}

bool WebSocketConnection::send(std::string_view message, bool is_text) noexcept {
  const Lock lock{mutex_};
  return send_unless_behind(is_text ? WSLAY_TEXT_FRAME : WSLAY_BINARY_FRAME, message);
}

void WebSocketConnection::close(std::uint16_t code, std::string_view reason) noexcept {
  CloseStatus status{code, std::string{reason}};
  const Lock lock{mutex_};
  if (!send_frame(WSLAY_CONNECTION_CLOSE, close_payload(status))) return;
  close_status_ = std::move(status);
  waker_.wake();
}

void WebSocketConnection::resume() noexcept {
  if (is_paused_.exchange(false)) waker_.wake();
}

bool WebSocketConnection::send_unless_behind(wslay_opcode opcode, std::string_view payload) {
  if (!close_status_ && transport().unsent() > limits_.max_unsent) drop("the client fell too far behind");
  return send_frame(opcode, payload);
}

bool WebSocketConnection::send_frame(wslay_opcode opcode, std::string_view payload) {
  if (close_status_) return false;
  const Transport::Output output = transport().send({frame_header(opcode, payload.size()), payload});
  if (output == Transport::Output::broken) {
    drop(connection_lost);
  } else if (!charge_.hold_bytes(Resource::unsent_replies, transport().unsent())) {
    drop(describe_lack_of(Resource::unsent_replies));
  } else if (output == Transport::Output::needs_flush) {
    waker_.wake();
  }
  return !is_dropped_;
}

void WebSocketConnection::drop(std::string_view reason) {
  if (!close_status_) close_status_ = {WSLAY_CODE_ABNORMAL_CLOSURE, std::string{reason}};
  is_dropped_ = true;
  waker_.wake();
}

void WebSocketConnection::started() {
  ++server().open_websockets;
  heard_at_ = Clock::now();
  waker_.set([this] { wake(); });
  release_input_memory();
}

void WebSocketConnection::proceed(TimePoint now) {
  if (transport().socket().has_input() && wants_input()) {
    const std::size_t before = unread().size();
    receive();
    if (unread().size() > before) heard_at_ = now;
  }
  if (is_open() && transport().unsent() > 0) note_output(transport().flush(now));
  if (!is_open()) return;
  if (server().is_shutting_down) close(WSLAY_CODE_GOING_AWAY, "the server is shutting down");
  tell_listener();
  read_frames(now);
  update_charge();
  finish_closing(now);
  prepare_for_input(wants_input());
}

bool WebSocketConnection::wants_input() const { return !has_input_ended() && unread().size() < max_unread_frames; }

// While the socket is paused, pings and a close are still read, up to the start of the next message.
void WebSocketConnection::read_frames(TimePoint now) {
  for (int reads = 0; !has_stopped_reading_ && !is_blocked(); ++reads) {
    if (reads == reads_per_pass) {
      go_on_later();
      return;
    }
    if (reader_.has_message()) {
      deliver_message();
      continue;
    }
    if (!reader_.is_in_message()) message_since_ = now;
    std::string_view input = unread();
    const MessageReader::Result result = reader_.read(input);
    const std::size_t used = unread().size() - input.size();
    consume(used);
    message_since_ = std::min(now, message_since_ + static_cast<Duration::rep>(used) * time_for_a_byte);
    act_on(result);
    if (result == MessageReader::Result::needs_input) break;
  }
  if (has_stopped_reading_) consume(unread().size());
  reader_.release_memory();
}

void WebSocketConnection::deliver_message() {
  update_charge();
  tell_listener();
  std::string message = reader_.take_message();
  if (!listener_) return;
  delivered_size_ = message.size();
  is_paused_ = true;
  listener_->message_received(std::move(message), reader_.is_text());
}

void WebSocketConnection::act_on(MessageReader::Result result) {
  using Result = MessageReader::Result;
  if (result == Result::closed || result == Result::failed) {
    has_stopped_reading_ = true;
    close(reader_.close_status().code, reader_.close_status().reason);
  } else if (result == Result::ping) {
    const Lock lock{mutex_};
    send_unless_behind(WSLAY_PONG, reader_.control_payload());
  } else if (result == Result::needs_input && has_input_ended()) {
    has_stopped_reading_ = true;
    const Lock lock{mutex_};
    if (!close_status_) drop(connection_lost);
  }
}

void WebSocketConnection::update_charge() {
  {
    const Lock lock{mutex_};
    if (const auto lacking = charge_.taken_back()) drop(describe_lack_of(*lacking));
    charge_.shrink(Resource::unsent_replies, transport().unsent());
    const std::size_t held = reader_.message_size() + (is_paused_ ? delivered_size_ : 0);
    if (charge_.hold_bytes(Resource::request_bodies, held)) return;
  }
  has_stopped_reading_ = true;
  reader_.take_message();
  close(close_try_again_later, describe_lack_of(Resource::request_bodies));
}

// After its own close frame the server waits for the client's, and is then the first to end the connection.
void WebSocketConnection::finish_closing(TimePoint now) {
  bool is_dropped = false;
  {
    const Lock lock{mutex_};
    if (!close_status_) return;
    is_dropped = is_dropped_;
  }
  const bool has_unsent = transport().unsent() > 0;
  if (is_dropped) {
    Connection::close();
  } else if (has_stopped_reading_ && !has_unsent) {
    linger();
  } else {
    if (closing_since_ == never || has_unsent) closing_since_ = now;
    tell_listener();
  }
}

void WebSocketConnection::tell_listener() {
  if (!listener_) return;
  std::optional<CloseStatus> status;
  {
    const Lock lock{mutex_};
    status = close_status_;
  }
  if (status) std::exchange(listener_, nullptr)->closed(status->code, status->reason);
}

void WebSocketConnection::tick(TimePoint now) {
  if (listener_ && server().is_shutting_down) advance(now);
  if (!is_open()) return;
  if (now >= write_deadline()) {
    time_out("the client took its messages too slowly");
  } else if (closing_since_ == never) {
    check_silence(now);
    release_input_memory();
  } else if (transport().unsent() == 0 && now >= std::min(closing_since_ + linger_time, end_of_grace(closing_since_))) {
    Connection::close();
  }
}

// A paused socket is pinged too. That keeps proxies from closing it, and finds a client that has gone.
// A client that is still taking a message could not see a ping yet, and the time-out for writing watches it.
void WebSocketConnection::check_silence(TimePoint now) {
  if (transport().unsent() > 0) {
    pinged_at_ = now;
    awaits_pong_ = false;
  }
  const TimePoint ping_at = after(std::max(heard_at_, pinged_at_), limits_.ping_interval);
  if (is_paused_) {
    message_since_ = now;
    awaits_pong_ = false;
  }
  if (reader_.is_in_message() && now > after(message_since_, shard().limits().body_timeout)) {
    time_out("a message came too slowly");
  } else if (now >= ping_at && awaits_pong_ && heard_at_ <= pinged_at_) {
    time_out("the client did not answer a ping");
  } else if (now >= ping_at) {
    pinged_at_ = now;
    awaits_pong_ = !is_paused_;
    const Lock lock{mutex_};
    send_frame(WSLAY_PING, {});
  }
}

void WebSocketConnection::time_out(std::string_view reason) {
  ++server().timeouts;
  const Lock lock{mutex_};
  drop(reason);
}

TimePoint WebSocketConnection::idle_since() { return listener_ || transport().unsent() > 0 ? never : closing_since_; }

bool WebSocketConnection::stopped() {
  waker_.set({});
  --server().open_websockets;
  bool is_dropped = false;
  {
    const Lock lock{mutex_};
    if (!close_status_) drop(connection_lost);
    is_dropped = is_dropped_;
    // A message that the listener still has counts until the listener lets go of this socket.
    if (is_paused_ && delivered_size_ > 0) {
      charge_.shrink(Resource::unsent_replies, 0);
      charge_.shrink(Resource::request_bodies, delivered_size_);
    } else {
      charge_.close();
    }
  }
  reader_.take_message();
  tell_listener();
  return is_dropped;
}

}  // namespace reeve::http
