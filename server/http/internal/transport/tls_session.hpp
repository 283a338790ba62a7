// One connection's TLS, from bytes to bytes. It never touches the socket.
//
// encrypt() is for the exchange's owner and the rest for the event thread. Records must reach the socket in the order
// in which they were made. So the event thread takes TLS's own output only while no other thread may send, and at other
// times encrypt() includes it.
#pragma once

#include <memory>
#include <string>

#include "server/http/internal/transport/socket.hpp"
#include "server/http/tls.hpp"
#include "server/support/mutex.hpp"

struct ssl_st;

namespace reeve::http {

class TlsSession {
 public:
  /// Throws std::bad_alloc.
  TlsSession(const Certificate& certificate, bool offers_http2);

  /// OpenSSL's callback for ALPN, by which a client and a server agree on a protocol during the handshake.
  static int select_protocol(ssl_st* ssl, const unsigned char** chosen, unsigned char* chosen_size,
                             const unsigned char* wanted, unsigned wanted_size, void* unused);

  /// Where the socket puts what it receives.
  std::string& arrived() { return arrived_; }

  /// Empties arrived(), and appends the plain text that it completes to `into`.
  Socket::Input decrypt(std::string& into) noexcept EXCLUDES(mutex_);

  /// Appends the records for `pieces` to `into`. False if the connection cannot carry them.
  bool encrypt(const Pieces& pieces, std::string& into) noexcept EXCLUDES(mutex_);

  /// What the protocol itself has to say: its part of the handshake, or an alert.
  std::string take_output() EXCLUDES(mutex_);

  /// take_output(), followed by the notice of an orderly end if one is due.
  std::string take_closing_output() noexcept EXCLUDES(mutex_);

 private:
  void drain(std::string& into) REQUIRES(mutex_);

  const bool offers_http2_;
  std::string arrived_;

  Mutex mutex_;
  const std::unique_ptr<ssl_st, void (*)(ssl_st*)> ssl_;
  bool is_over_ GUARDED_BY(mutex_) = false;
  std::size_t own_output_ GUARDED_BY(mutex_) = 0;
};

}  // namespace reeve::http
