// One connection as plain text in both directions. It hides the socket and TLS from the protocol above it.
//
// While nothing is unsent, send() writes straight to the socket from the calling thread and takes no lock. That is how
// a worker answers without waking the event thread. What the socket does not take is kept, and from then on only the
// event thread writes, in flush(), until it has caught up.
//
// send() and unsent() are for one thread at a time, which may be any. The rest is for the event thread.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "server/http/internal/transport/block_queue.hpp"
#include "server/http/internal/transport/socket.hpp"
#include "server/http/internal/transport/tls_session.hpp"
#include "server/http/message.hpp"
#include "server/support/clock.hpp"
#include "server/support/mutex.hpp"

namespace reeve::http {

/// A client must send a body, and take a reply, at 500 bytes a second. Each byte puts its time-out off by this much, so
/// a trickle cannot hold a connection and its memory for ever.
inline constexpr Duration time_for_a_byte = std::chrono::milliseconds(2);

class Transport {
 public:
  enum class Output : std::uint8_t {
    done,         ///< it has been sent, or waits behind bytes for which a flush is already due
    needs_flush,  ///< the caller must see to it that flush() is called soon
    broken,       ///< the client has gone
  };

  /// `certificate` is null for plain HTTP. Throws std::bad_alloc.
  Transport(UniqueFd fd, Peer peer, const Certificate* certificate, bool offers_http2);

  const Peer& peer() const { return peer_; }
  Socket& socket() { return socket_; }

  /// Appends at most 64 KiB of what has arrived to `into`. Throws std::bad_alloc.
  Socket::Input receive(std::string& into);

  Output send(const Pieces& pieces, More more = More::no) noexcept EXCLUDES(mutex_);

  /// Whether bytes reach the socket as they are given, so that a caller may write there while nothing is unsent.
  bool is_plain() const { return tls_ == nullptr; }

  /// Sends what TLS has to say for itself, such as its part of the handshake. Only while no other thread may send.
  Output send_tls_output() EXCLUDES(mutex_);

  std::size_t unsent() const { return unsent_size_.load(std::memory_order_acquire); }

  /// Sends a bounded amount of what is unsent. Returns `needs_flush` if it stopped at that bound and should be called
  /// again soon. If it stopped because the socket is full, epoll will say when to go on.
  Output flush(TimePoint now) EXCLUDES(mutex_);

  /// While something is unsent: the time from which the write time-out counts.
  TimePoint waiting_since() const EXCLUDES(mutex_);

  /// Tells the client that no more will be sent. Only when nothing is unsent. A second call does nothing.
  void end_output();

  /// Drops what is unsent and resets the connection. Later calls of send() find it broken.
  void reset() EXCLUDES(mutex_);

 private:
  Output send_raw(const Pieces& pieces, More more = More::no) EXCLUDES(mutex_);

  Socket socket_;
  const Peer peer_;
  const std::unique_ptr<TlsSession> tls_;  ///< null for plain HTTP

  bool has_ended_output_ = false;
  std::atomic<std::size_t> unsent_size_{0};  ///< written under the mutex

  mutable Mutex mutex_;
  BlockQueue unsent_ GUARDED_BY(mutex_);
  TimePoint waiting_since_ GUARDED_BY(mutex_);
  bool is_reset_ GUARDED_BY(mutex_) = false;
};

}  // namespace reeve::http
