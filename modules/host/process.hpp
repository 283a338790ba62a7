// An isolated application's process, as the server sees it. Thread-safe. Nothing that the process sends is trusted.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <deque>
#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "modules/base/mutex.hpp"
#include "modules/host/crash.hpp"
#include "modules/host/ipc_channel.hpp"

namespace reeve::host {

struct ProcessExit {
  int wait_status = 0;
  std::string reason;  ///< why this side killed it, if it did
  std::optional<Crash> crash;
};

/// Thrown by a call into a process that has ended. By then the process's `on_end` has run.
class ProcessGone : public std::runtime_error {
 public:
  explicit ProcessGone(bool was_delivered)
      : std::runtime_error{"the application's process has ended"}, delivered(was_delivered) {}

  bool delivered;  ///< whether the call may have begun
};

class Process {
  struct PeerThread;

 public:
  /// The server's side of one library.
  struct Endpoint {
    std::function<std::uint32_t(std::uint32_t operation, std::string_view message, std::string& answer)> serve;
    std::function<void()> on_gone;  ///< may block
  };

  /// One call into the process. It runs there on a peer thread, which nested calls from this thread use too.
  class RemoteCall {
   public:
    /// Throws ProcessGone, or loader::LoadError when the server is out of descriptors.
    explicit RemoteCall(Process& process);
    ~RemoteCall();
    RemoteCall(const RemoteCall&) = delete;
    RemoteCall& operator=(const RemoteCall&) = delete;

    pid_t thread() const;

    /// Returns the reply. Throws ProcessGone.
    Frame call(const FrameHead& head, std::string_view component, std::string_view message);

   private:
    friend class Process;
    RemoteCall(Process& process, PeerThread& peer);

    static inline thread_local RemoteCall* innermost = nullptr;

    Process& process_;
    RemoteCall* const outer_;
    PeerThread* peer_ = nullptr;
    bool owns_peer_ = false;
  };

  /// Spawns `command`, which must call run_host(). If the process ends other than through the destructor, `on_end`
  /// is called once, before any call fails. It must not block. Throws loader::LoadError.
  Process(std::vector<std::string> command, std::function<void(const ProcessExit&)> on_end);

  /// Gives the process one second to run its static destructors, and then kills it. No call may be under way.
  ~Process();
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  pid_t id() const { return id_; }

  /// Returns the library's number. Throws ProcessGone or loader::LoadError.
  std::uint32_t open(const std::string& file, const std::string& name, Endpoint endpoint);

  /// `reason` completes the sentence "it was ended because". Does not wait.
  void kill(std::string_view reason);

 private:
  /// A thread of the application's process, and the channel to it.
  struct PeerThread {
    explicit PeerThread(int socket) : channel(socket) {}

    IpcChannel channel;
    pid_t thread = 0;
  };

  /// A thread of the server that serves the calls of one thread that the application started itself.
  struct CallbackThread {
    std::thread thread;
    bool has_finished = false;
  };

  PeerThread& connect(Control purpose);
  PeerThread& acquire_peer();
  void release_peer(PeerThread& peer, bool is_reusable);
  void serve(Frame& frame);
  void end_after_failure(const ChannelBroken& broken);

  bool wait_for_end(Condition::Deadline deadline) EXCLUDES(mutex_);

  void watch();
  void reap(std::optional<Crash> crash) EXCLUDES(mutex_);
  bool read_control(std::optional<Crash>& crash);
  bool start_callback_thread();
  void serve_callbacks(CallbackThread& callback);

  const std::function<void(const ProcessExit&)> on_end_;
  UniqueFd control_;
  pid_t id_ = 0;

  Mutex mutex_;
  Condition ended_;
  std::deque<Endpoint> endpoints_ GUARDED_BY(mutex_);
  std::list<PeerThread> peers_ GUARDED_BY(mutex_);
  std::vector<PeerThread*> idle_ GUARDED_BY(mutex_);
  std::list<CallbackThread> callback_threads_ GUARDED_BY(mutex_);
  std::string reason_ GUARDED_BY(mutex_);
  bool is_finishing_ GUARDED_BY(mutex_) = false;  ///< the destructor has asked the process to exit
  bool is_reaped_ GUARDED_BY(mutex_) = false;     ///< `id_` may now be another process's
  bool has_ended_ GUARDED_BY(mutex_) = false;     ///< the owner has been told

  std::thread watcher_;
};

}  // namespace reeve::host
