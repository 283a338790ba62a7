// Ends an attempt to connect to a NATS server that takes too long.
//
// nats.c 3.4.1 ignores its own timeout in two places. If a server sends its INFO line and then stalls, the library
// waits for ever in the TLS handshake, or spins and allocates for ever while it reads the first reply. Both end when
// the socket is shut down. The library does not reveal that socket until it has connected, so the watchdog looks among
// the process's file descriptors for sockets whose peer is the server's address and port.
#pragma once

#include <string>

#include "server/support/clock.hpp"
#include "server/support/mutex.hpp"
#include "server/support/thread_factory.hpp"

namespace reeve::resources {

/// Lives for as long as the attempt.
class ConnectWatchdog {
 public:
  /// `url` is SCHEME://HOST:PORT.
  ConnectWatchdog(std::string url, Duration timeout);
  ~ConnectWatchdog();
  ConnectWatchdog(const ConnectWatchdog&) = delete;
  ConnectWatchdog& operator=(const ConnectWatchdog&) = delete;

  bool has_timed_out() const { return Clock::now() >= deadline_; }

 private:
  void watch() EXCLUDES(mutex_);

  const std::string url_;
  const TimePoint deadline_;

  Mutex mutex_;
  Condition changed_;
  bool is_over_ GUARDED_BY(mutex_) = false;

  Thread thread_;  ///< last, so that it is joined first
};

}  // namespace reeve::resources
