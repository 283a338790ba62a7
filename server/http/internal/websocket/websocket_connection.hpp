// A WebSocket on one connection. The event thread reads it and calls the listener. Any thread sends, straight to the
// transport, under the mutex.
//
// It exists from the moment at which the handshake is accepted, and can send from then on. It is started a little
// later, when the event thread hands the HTTP/1 connection over to it.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "server/http/budget.hpp"
#include "server/http/internal/connection.hpp"
#include "server/http/internal/waker.hpp"
#include "server/http/internal/websocket/message_reader.hpp"
#include "server/http/websocket.hpp"
#include "server/support/mutex.hpp"

namespace reeve::http {

class WebSocketConnection final : public Connection, public WebSocket {
 public:
  WebSocketConnection(Parts parts, const WebSocketLimits& limits, std::shared_ptr<WebSocketListener> listener);

  // Before it is started.
  void adopt_charge(Charge& charge) EXCLUDES(mutex_);
  /// The client has not been sent the 101.
  void refuse_sends() EXCLUDES(mutex_);
  /// Tells the listener that the connection is lost.
  void never_starts() EXCLUDES(mutex_);

  bool send(std::string_view message, bool is_text) noexcept override EXCLUDES(mutex_);
  void close(std::uint16_t code, std::string_view reason) noexcept override EXCLUDES(mutex_);
  void resume() noexcept override;

  void tick(TimePoint now) override;
  TimePoint idle_since() override;

 private:
  void started() override;
  void proceed(TimePoint now) override;
  bool stopped() override;

  // On the event thread.
  bool wants_input() const;
  bool is_blocked() const { return listener_ && is_paused_ && reader_.is_in_message(); }
  void read_frames(TimePoint now);
  void deliver_message();
  void act_on(MessageReader::Result result) EXCLUDES(mutex_);
  void update_charge() EXCLUDES(mutex_);
  void finish_closing(TimePoint now) EXCLUDES(mutex_);
  void tell_listener() EXCLUDES(mutex_);
  void check_silence(TimePoint now) EXCLUDES(mutex_);
  void time_out(std::string_view reason) EXCLUDES(mutex_);

  // On any thread.
  bool send_unless_behind(wslay_opcode opcode, std::string_view payload) REQUIRES(mutex_);
  bool send_frame(wslay_opcode opcode, std::string_view payload) REQUIRES(mutex_);
  /// Has the connection reset, with no close frame.
  void drop(std::string_view reason) REQUIRES(mutex_);

  const WebSocketLimits limits_;
  Waker waker_;
  std::atomic<bool> is_paused_{true};

  // These belong to the event thread.
  std::shared_ptr<WebSocketListener> listener_;  ///< null once it has heard closed()
  MessageReader reader_;
  std::size_t delivered_size_ = 0;  ///< of the last message
  TimePoint heard_at_;              ///< when the client last sent something
  TimePoint message_since_;         ///< where the time-out of a message that is being read counts from
  TimePoint pinged_at_;
  TimePoint closing_since_ = never;
  bool awaits_pong_ = false;          ///< the socket has not been seen paused since the last ping
  bool has_stopped_reading_ = false;  ///< the client has closed, or has broken a rule

  Mutex mutex_;
  std::optional<CloseStatus> close_status_ GUARDED_BY(mutex_);  ///< once it is set, nothing more is sent
  bool is_dropped_ GUARDED_BY(mutex_) = false;
  Charge charge_ GUARDED_BY(mutex_){[this] { waker_.wake(); }};
};

}  // namespace reeve::http
