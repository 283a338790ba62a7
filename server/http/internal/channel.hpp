// All that an exchange's owner and the connection's event thread share, under one mutex.
//
// The owner sends straight to the socket while nothing is unsent, outside the mutex, so that the event thread never
// waits for a worker's system call. Once something is unsent, only the event thread sends, until it has caught up.
// An ordinary reply does not wake the event thread, which learns of it when the next request arrives.
//
// The mutex is held while a watcher runs, so it comes before every lock that a watcher takes.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "server/http/exchange.hpp"
#include "server/http/internal/transport/socket.hpp"
#include "server/http/internal/transport/tls_session.hpp"
#include "server/support/clock.hpp"
#include "server/support/mutex.hpp"

namespace reeve::http {

/// What becomes of a connection after a reply.
enum class AfterReply : std::uint8_t { next_request, close, reset };

class Channel {
 public:
  /// `wake` has the event thread call progress() soon. It is called on any thread, under the mutex. `tls` may be
  /// null.
  Channel(const Socket& socket, TlsSession* tls, std::function<void()> wake)
      : socket_(socket), tls_(tls), wake_(std::move(wake)) {}

  // For the exchange's owner.

  ClientState client_state() const { return client_.load(std::memory_order_relaxed); }
  void watch(ClientWatcher& watcher);
  void send(const Pieces& pieces) noexcept;
  /// Waits while more than `bound` is unsent. False if the client has gone.
  bool await_room(std::size_t bound);
  /// May destroy the channel.
  void finish(const Pieces& pieces, AfterReply sequel) noexcept;

  // For the event thread.

  struct Progress {
    bool finished = false;
    bool has_unsent = false;
    AfterReply sequel = AfterReply::next_request;
    TimePoint moved_at;  ///< when the client last took unsent bytes, some became unsent, or the reply ended
  };

  /// Starts an exchange and keeps `holder`, which owns the channel, until it is finished.
  void open(std::shared_ptr<void> holder);

  /// Sends what it can and tells the watcher what it has not yet heard.
  Progress progress(bool wake_at_finish);

  /// Sends what TLS has to say for itself. Only between exchanges.
  void send_tls_output();

  void note_input_ended();

  /// From now on the client is gone and nobody is woken. Returns whether that leaves a reply unfinished or unsent.
  bool detach();

 private:
  /// The same for plain text, which under TLS it seals first.
  void deliver(const Pieces& pieces) REQUIRES(mutex_);
  /// Sends or keeps all of `pieces`. Lets go of the mutex meanwhile.
  void transmit(const Pieces& pieces) REQUIRES(mutex_);
  void flush() REQUIRES(mutex_);
  void tell_watcher() REQUIRES(mutex_);
  void lose_client() REQUIRES(mutex_);
  void wake() REQUIRES(mutex_);

  const Socket& socket_;
  TlsSession* const tls_;
  const std::function<void()> wake_;
  std::atomic<ClientState> client_{ClientState::connected};  // written under the mutex

  Mutex mutex_;
  Condition room_;
  std::shared_ptr<void> holder_ GUARDED_BY(mutex_);  // set while an exchange is unfinished
  ClientWatcher* watcher_ GUARDED_BY(mutex_) = nullptr;
  ClientState told_ GUARDED_BY(mutex_) = ClientState::connected;
  std::string unsent_ GUARDED_BY(mutex_);
  std::size_t flushed_ GUARDED_BY(mutex_) = 0;  // of unsent_
  TimePoint moved_at_ GUARDED_BY(mutex_);
  AfterReply sequel_ GUARDED_BY(mutex_) = AfterReply::next_request;
  bool wake_at_finish_ GUARDED_BY(mutex_) = false;
  bool detached_ GUARDED_BY(mutex_) = false;
};

}  // namespace reeve::http
