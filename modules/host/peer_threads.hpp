// The server's channels to one application's process. Thread-safe.
//
// A server thread that calls into the process borrows a peer thread there for the length of the call. Idle peers are
// kept for a while, since starting one costs far more than a call.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <list>
#include <stdexcept>
#include <utility>
#include <vector>

#include "modules/base/mutex.hpp"
#include "modules/host/control.hpp"
#include "modules/host/ipc_channel.hpp"

namespace reeve::host {

/// The process is running, but a call could not be delivered to it for lack of a thread or a file descriptor.
class NoPeerThread : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A thread of the application's process, and the channel to it.
struct PeerThread {
  PeerThread(int socket, IpcChannel::ReserveMemory reserve, Mailbox mailbox)
      : channel(socket, std::move(reserve), std::move(mailbox)) {}

  IpcChannel channel;

  // Changed only under PeerThreads' mutex.
  pid_t thread = 0;  ///< 0 for the channel of a thread that the application started
  pid_t caller = 0;  ///< the server's thread that has borrowed it, or 0
  std::chrono::steady_clock::time_point idle_since;
};

class PeerThreads {
 public:
  PeerThreads(int control_socket, IpcChannel::ReserveMemory reserve)
      : control_socket_(control_socket), reserve_(std::move(reserve)) {}

  /// Both throw ChannelBroken or NoPeerThread. Pair acquire() with release(), and connect() with remove().
  PeerThread& acquire() EXCLUDES(mutex_);
  PeerThread& connect(Control purpose) EXCLUDES(mutex_);

  void release(PeerThread& peer) EXCLUDES(mutex_);
  void remove(const PeerThread& peer) EXCLUDES(mutex_);

  /// The id of the peer that this thread of the server has borrowed, or 0.
  pid_t peer_of(pid_t caller) const EXCLUDES(mutex_);

  /// Ends the peers that have been idle since before `limit`, except for the `kept` most recently used.
  void close_idle(std::chrono::steady_clock::time_point limit, std::size_t kept) EXCLUDES(mutex_);

  /// For a process that has ended: breaks every channel, and refuses new ones.
  void shut_down() EXCLUDES(mutex_);

 private:
  void erase(const PeerThread& peer) REQUIRES(mutex_);

  const int control_socket_;
  const IpcChannel::ReserveMemory reserve_;

  mutable Mutex mutex_;
  std::list<PeerThread> peers_ GUARDED_BY(mutex_);
  std::vector<PeerThread*> idle_ GUARDED_BY(mutex_);  ///< the longest idle first
  bool is_shut_down_ GUARDED_BY(mutex_) = false;
};

/// Two connected SOCK_SEQPACKET sockets. Throws loader::LoadError.
std::pair<UniqueFd, UniqueFd> open_socket_pair();

}  // namespace reeve::host
