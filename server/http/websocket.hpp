// WebSocket (RFC 6455) over HTTP/1.1. Exchange::accept_websocket() turns an exchange into one.
//
// The layer joins fragments, answers pings, checks UTF-8 and sizes, and closes with 1001 when the Server shuts down. An
// open socket counts as a connection of its application, a message as a request body until the next resume(), and what
// the client has yet to take as an unsent reply.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "server/http/message.hpp"
#include "server/http/resource.hpp"
#include "server/support/clock.hpp"

namespace reeve::http {

/// Returns nothing if `request` opens a WebSocket. A 426 means that it does not ask for one, or for another version.
/// That reply should have the headers `Upgrade: websocket` and `Sec-WebSocket-Version: 13`; Exchange::reject() adds
/// them.
std::optional<Rejection> check_websocket_handshake(const Request& request);

/// A text message must pass this, or the client will close the socket.
bool is_utf8(std::string_view text);

struct WebSocketLimits {
  std::size_t max_message_size = std::size_t{1} << 20;  ///< from the client, with all its fragments: 1009
  std::size_t max_unsent = std::size_t{1} << 20;        ///< a client that is further behind at a send() is dropped

  /// A client that has been silent for so long is pinged, and dropped if it stays silent for as long again.
  Duration ping_interval = std::chrono::seconds(30);
};

/// Called on the event thread, with no lock held, and must not block. If the Server has already closed,
/// Exchange::accept_websocket() itself calls closed().
class WebSocketListener {
 public:
  virtual ~WebSocketListener() = default;

  /// The socket is now paused: nothing more is delivered, and no time-out runs against the client, until resume(). That
  /// may be called from here.
  virtual void message_received(std::string message, bool is_text) noexcept = 0;

  /// Comes exactly once, last, even while the socket is paused. The listener is then released. The code is that of the
  /// side which closed first: 1005 if the client gave none, and 1006 if the connection was lost or dropped.
  virtual void closed(std::uint16_t code, std::string_view reason) noexcept = 0;
};

/// Thread-safe, and safe to use after closed(). No call blocks or calls the listener.
class WebSocket {
 public:
  /// False if the socket is closed, or if this call drops a client that is too far behind.
  virtual bool send(std::string_view message, bool is_text) noexcept = 0;

  /// Closes the socket behind what has been sent. The reason is cut to 123 bytes. A code that RFC 6455 does not allow
  /// in a frame is left out, with its reason.
  virtual void close(std::uint16_t code, std::string_view reason) noexcept = 0;

  virtual void resume() noexcept = 0;

 protected:
  ~WebSocket() = default;
};

}  // namespace reeve::http
