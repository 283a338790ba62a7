// One request and the means to answer it.
//
// An exchange has one owner at a time, on any thread. It must be finished exactly once, by reply(), end(), abort() or
// a watcher that gives it up. Until then it stays valid, with all the text of its request, whatever becomes of the
// client or the Server. After that it must not be touched: it may already stand for the next request. The arguments
// of the finishing call may point into the request.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "server/http/message.hpp"

namespace reeve::http {

/// Only ever moves down this list.
enum class ClientState : std::uint8_t {
  connected,
  input_ended,  ///< it has closed or half-closed, which look alike; it may still be waiting for the reply
  gone,         ///< it has reset the connection or stopped reading, or the server has closed it
};

class ClientWatcher {
 public:
  enum class Verdict : std::uint8_t {
    keep,
    give_up,  ///< finishes the exchange without a reply and closes the connection; the watcher may destroy itself
  };

  /// On the event thread, once for each change. A call that finishes the exchange waits for this one to return, so a
  /// watcher that outlives that call is never used after its end. For the same reason it must not answer this exchange
  /// or another, nor take a lock that is held while one is answered.
  virtual Verdict client_changed(ClientState state) noexcept = 0;

 protected:
  ~ClientWatcher() = default;
};

/// Replies have a status from 200 to 999. The layer writes Date, Content-Length, Transfer-Encoding and Connection
/// itself and leaves out the caller's, but heeds `Connection: close`, and Content-Length in a reply to HEAD that has no
/// body. It sends no body for HEAD, 204 and 304. An invalid status or header turns the reply into a logged 500.
class Exchange {
 public:
  virtual const Request& request() const = 0;
  virtual const Peer& peer() const = 0;

  /// Cheap enough to poll.
  virtual ClientState client_state() const = 0;

  /// Only in the Server's handler, before the exchange is handed to another thread. The watcher is first called after
  /// the handler has returned, even for a change that came earlier, and never once the exchange is being finished.
  virtual void watch(ClientWatcher& watcher) = 0;

  /// Sends a whole reply and finishes. Never blocks.
  virtual void reply(int status, Headers headers, std::string_view body) noexcept = 0;

  /// Starts a streamed reply and sends its head. Without a length it is chunked, or for HTTP/1.0 ends with the
  /// connection. Never blocks.
  virtual void begin(int status, Headers headers, std::optional<std::uint64_t> length = std::nullopt) noexcept = 0;

  /// Sends a piece of a streamed reply. Blocks while more than Limits::stream_buffer is unsent, until the client
  /// reads or the write time-out drops it, so it is not for event threads. Returns false if the client has gone or the
  /// piece passes the declared length; the exchange must still be finished.
  virtual bool write(std::string_view piece) noexcept = 0;

  /// Sends a last piece and finishes a streamed reply. One that is short of its length is aborted. Never blocks.
  virtual void end(std::string_view last_piece = {}) noexcept = 0;

  /// Finishes by dropping the connection, so that the client cannot take what it has for a whole reply. Never blocks.
  virtual void abort() noexcept = 0;

 protected:
  ~Exchange() = default;
};

}  // namespace reeve::http
