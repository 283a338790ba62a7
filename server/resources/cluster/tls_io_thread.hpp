// Does all the reading and writing of one TLS connection to NATS on a single thread.
//
// Left to itself, nats.c before 3.11 reads on its own thread while senders write on theirs. They then use one OpenSSL
// connection at the same time, which OpenSSL does not allow. With an external event loop, which this class is, senders
// only fill the library's buffer.
#pragma once

#include <nats/nats.h>

#include <atomic>

#include "server/support/clock.hpp"
#include "server/support/thread_factory.hpp"
#include "server/support/unique_fd.hpp"

namespace reeve::resources {

/// It must outlive the connection. Call stop() before closing that, because closing frees what the thread uses.
class TlsIoThread {
 public:
  TlsIoThread();
  ~TlsIoThread() { stop(); }
  TlsIoThread(const TlsIoThread&) = delete;
  TlsIoThread& operator=(const TlsIoThread&) = delete;

  /// Call it before connecting.
  natsStatus install(natsOptions* options);
  void start(natsConnection* connection);
  /// Shuts the socket down, and waits for the thread.
  void stop();

  /// When the server last sent anything. Thread-safe.
  TimePoint last_read() const { return last_read_; }

 private:
  void run(natsConnection* connection);
  void set_wanted(std::atomic<bool>& event, bool is_wanted);

  UniqueFd wake_;
  UniqueFd socket_;  ///< a duplicate, which stays valid when the library closes its own
  std::atomic<bool> is_open_{true};
  std::atomic<bool> has_output_{false};
  std::atomic<TimePoint> last_read_{Clock::now()};
  Thread thread_;
};

}  // namespace reeve::resources
