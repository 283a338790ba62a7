// One request and the means to answer it, whichever protocol carries it. This is all that code outside server/http
// sees of a connection.
//
// The Server announces an exchange at the end of the request's head. Its body is read only when the owner asks for it.
//
// An exchange has one owner at a time, on any thread. It must be finished exactly once: by reply(), end(), reject(),
// abort() or accept_websocket(), or by a watcher that gives it up. Until then it stays valid, with all the text of its
// request, whatever becomes of the client or the Server. After that it must not be touched, since it may already stand
// for the next request. The arguments of the finishing call may point into the request.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>

#include "server/http/body_buffer.hpp"
#include "server/http/message.hpp"
#include "server/http/resource.hpp"
#include "server/support/unique_fd.hpp"

namespace reeve::http {

class WebSocket;
class WebSocketListener;
struct WebSocketLimits;

/// A client's state only ever moves down this list.
enum class ClientState : std::uint8_t {
  connected,
  done_sending,  ///< it announced that this request is its last, and has ended its input. It is probably still waiting
  input_ended,   ///< it has ended its input unannounced. It has probably closed, but it may only have half-closed
  gone,          ///< it has reset the connection or stopped reading, or the server has closed the connection
};

class ClientWatcher {
 public:
  enum class Verdict : std::uint8_t {
    keep,
    give_up,  ///< finishes the exchange without a reply. The watcher may destroy itself before it returns this
  };

  /// Called on the event thread, once for each change. A call that finishes the exchange waits for this one to return,
  /// so the watcher only has to outlive that call. For the same reason this must not answer any exchange, and must not
  /// take a lock that is held during a call that finishes one, or during when_sent(), read_body() or end_at_shutdown().
  /// The other calls, such as send() and charge_to(), never wait for a watcher.
  virtual Verdict client_changed(ClientState state) noexcept = 0;

  /// Called as client_changed() is, once Exchange::taken_back() is set, and then about once a second until the exchange
  /// is finished. If the watcher can take the exchange out of whatever queue it waits in, it returns a function that
  /// answers it. That is called with no lock held, and must not throw.
  virtual std::function<void()> give_way() noexcept { return {}; }

 protected:
  ~ClientWatcher() = default;
};

/// Hears how a request's body arrives. It owns the exchange from Exchange::read_body() until it pauses, or until
/// body_ended() or body_failed() is called. Its functions must not block, and run on the event thread unless the
/// connection has already closed.
class BodyReader {
 public:
  enum class Flow : std::uint8_t { go_on, pause };

  virtual ~BodyReader() = default;

  /// A part of the body has been added to Request::body, and more is to come. After `pause` nothing is read, and no
  /// time-out runs, until read_body() is called again.
  virtual Flow body_grew() noexcept { return Flow::go_on; }

  /// The last part has been added. This may throw as a Handler may.
  virtual void body_ended() = 0;

  /// The body is malformed, too large or too slow, there is no room for it, or the client has gone. The exchange must
  /// still be finished.
  virtual void body_failed(const Rejection& rejection) noexcept = 0;
};

/// Replies have a status from 200 to 999. An invalid status or header turns the reply into a logged 500.
///
/// The layer writes Date, Content-Length, Transfer-Encoding and Connection itself, and leaves out the caller's. It does
/// heed `Connection: close`, and Content-Length in a reply to HEAD that has no body. It sends no body for HEAD, 204 and
/// 304. Only write() and send_from_file() ever block.
class Exchange {
 public:
  virtual const Request& request() const = 0;
  virtual const Peer& peer() const = 0;

  /// Cheap enough to poll.
  virtual ClientState client_state() const = 0;

  /// Only in the Server's handler, before the exchange is handed to another thread. The watcher is first called after
  /// the handler has returned, even for a change that came earlier, and never once the exchange is being finished.
  virtual void watch(ClientWatcher& watcher) = 0;

  // Its application's accounts. An exchange that is never charged is bounded only by the Server's Limits.

  /// Counts the exchange against these accounts until the last byte of its reply has gone. Returns the resource that is
  /// lacking, if any, and the owner should then refuse the request. A later call moves the charge to other accounts, as
  /// when a newer version will serve the request. It then counts as not started again, unless its reply has begun.
  virtual std::optional<Resource> charge_to(std::shared_ptr<Accounts> accounts) = 0;

  /// Until mark_started(), the exchange may be taken back for the sake of an application that holds less. This then
  /// says which resource was needed, and the owner must refuse the request.
  virtual std::optional<Resource> taken_back() const = 0;

  /// Says that work on the request begins. False if it has been taken back.
  virtual bool mark_started() = 0;

  /// Before reply() or end(): takes room for what is unsent and `size` more bytes, in case the client is slow. False if
  /// the account may not take that much. A reply that is unsent may later be dropped for another application's sake.
  /// A long stream calls it before each send(), which also gives back the room for what the client has taken.
  virtual bool reserve_reply(std::size_t size) = 0;

  // The request's body.

  /// False if the request has no body, or all of it has been read. A short body often arrives with the head.
  virtual bool has_unread_body() const = 0;

  /// Sets the largest body that this exchange takes, which may be above the Server's max_body_size. With no value it is
  /// that size again. Returns the 413 if the declared length, or what has arrived, is already over the limit.
  virtual std::optional<Rejection> limit_body(std::optional<std::uint64_t> most) = 0;

  /// Starts or resumes reading the body. Only while has_unread_body(), and before the reply has begun. What
  /// take_body() has taken no longer counts against the accounts.
  virtual void read_body(std::shared_ptr<BodyReader> reader) = 0;

  /// Hands over what Request::body holds, which leaves that empty.
  virtual BodyBuffer take_body() = 0;

  // A whole reply.

  /// Sends a whole reply, and finishes.
  virtual void reply(int status, Headers headers, std::string_view body) noexcept = 0;

  /// Sends one line of plain text that gives the reason, and finishes. Aborts if a reply has already begun.
  virtual void reject(const Rejection& rejection) noexcept = 0;

  // A streamed reply.

  /// Sends the head. If no length is given, the protocol marks the end of the body in its own way.
  virtual void begin(int status, Headers headers, std::optional<std::uint64_t> length = std::nullopt) noexcept = 0;

  /// Sends a piece, and keeps whatever the client does not take at once. Returns false if the client has gone or the
  /// piece passes the declared length; the exchange must still be finished.
  virtual bool send(std::string_view piece) noexcept = 0;

  /// Whether send_from_file() can send anything. That needs HTTP/1 without TLS.
  virtual bool can_send_from_file() const { return false; }

  /// Before begin(): lets the head wait for the first piece, which must follow at once, so that they share a packet.
  virtual void expect_body() noexcept {}

  /// Sends as much of a file's `size` bytes at `offset` as the client takes at once, without copying them, and returns
  /// how many that was. It may wait for the disk. Use send() for what it leaves, since that also reports failures.
  virtual std::size_t send_from_file(const UniqueFd& /*file*/, std::uint64_t /*offset*/,
                                     std::size_t /*size*/) noexcept {
    return 0;
  }

  /// How many bytes of the reply the client has yet to take.
  virtual std::size_t unsent() const = 0;

  /// Calls `ready` once, when at most `most_unsent` bytes are unsent or the client has gone: within this call if that
  /// is so already, and otherwise on the event thread. `ready` owns the exchange from now on, and must not block or
  /// throw.
  virtual void when_sent(std::size_t most_unsent, std::function<void()> ready) = 0;

  /// send() for a thread that may block: it waits whenever more than 256 KiB is unsent.
  bool write(std::string_view piece) noexcept;

  /// Sends a last piece, and finishes. A reply that is short of its length is aborted.
  virtual void end(std::string_view last_piece = {}) noexcept = 0;

  /// Finishes in such a way that the client cannot take what it has received for a whole reply.
  virtual void abort() noexcept = 0;

  /// For a reply that has no end of its own. Calls `end` once, with no lock held, when the Server begins to shut down:
  /// within this call if it already has, and otherwise on the event thread. `end` must not block or throw. Finishing
  /// the exchange drops it, but does not wait for a call that is under way.
  virtual void end_at_shutdown(std::function<void()> end) = 0;

  // A WebSocket. See websocket.hpp.

  /// Only for a request that has passed check_websocket_handshake(). Sends the 101 with the `extra` headers, and
  /// finishes. The socket is paused until its first resume(), and takes over the exchange's charge. It is never null:
  /// if the client has gone or a header is invalid, the listener's closed() follows.
  virtual std::shared_ptr<WebSocket> accept_websocket(Headers extra, const WebSocketLimits& limits,
                                                      std::shared_ptr<WebSocketListener> listener) noexcept = 0;

 protected:
  ~Exchange() = default;
};

/// Called on an event thread, on several at once, at the end of each request's head. It must not block. It finishes the
/// exchange or hands it on. It may throw only while it has done neither; the client then gets a 500.
using Handler = std::function<void(Exchange&)>;

/// Returns a handler that reads each request's body, and then calls `handler`.
Handler after_whole_body(Handler handler);

}  // namespace reeve::http
