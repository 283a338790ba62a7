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
#include <utility>
#include <vector>

#include "modules/base/mutex.hpp"
#include "modules/host/crash.hpp"
#include "modules/host/peer_threads.hpp"
#include "modules/host/process_output.hpp"

namespace reeve::host {

struct ProcessExit {
  int wait_status = 0;
  std::string reason;  ///< why this side killed it, if it did
  std::optional<Crash> crash;
  std::vector<std::string> last_lines;  ///< of what it printed
};

/// Thrown by a call into a process that has ended. By then its owner has been told.
class ProcessGone : public std::runtime_error {
 public:
  explicit ProcessGone(bool was_delivered)
      : std::runtime_error{"the application's process has ended"}, delivered(was_delivered) {}

  bool delivered;  ///< whether the call may have begun
};

/// What a process needs from the part of the server that runs it. Any thread may call these.
class ProcessOwner {
 public:
  /// Called once if the process ends other than through ~Process, before any call fails. It must not block.
  virtual void on_end(const ProcessExit& ended) = 0;
  virtual void on_output(OutputStream stream, std::string_view line) = 0;
  /// Threads that the application started have used this much more CPU time.
  virtual void on_cpu_used(std::chrono::nanoseconds cpu) = 0;

  /// For a thread of the server that serves the calls of threads that the application started.
  virtual Permit reserve_callback_thread() = 0;
  /// For a large message from the process.
  virtual Permit reserve_message_bytes(std::size_t bytes) = 0;

 protected:
  ~ProcessOwner() = default;
};

class Process {
 public:
  /// The server's side of one library.
  struct Endpoint {
    std::function<std::uint32_t(std::uint32_t operation, std::string_view message, std::string& answer)> serve;
    std::function<void()> on_gone;  ///< may block
  };

  /// One call into the process. It runs there on a peer thread, which nested calls from this thread use too.
  class RemoteCall {
   public:
    /// Throws ProcessGone or NoPeerThread.
    explicit RemoteCall(Process& process);
    ~RemoteCall();
    RemoteCall(const RemoteCall&) = delete;
    RemoteCall& operator=(const RemoteCall&) = delete;

    pid_t thread() const;

    /// Returns the reply. Throws ProcessGone.
    Frame call(const FrameHead& head, std::string_view component, std::string_view message,
               std::string_view known_answers = {});

   private:
    friend class Process;
    RemoteCall(Process& process, PeerThread& peer);

    static inline thread_local RemoteCall* innermost = nullptr;

    Process& process_;
    RemoteCall* const outer_;
    PeerThread* peer_ = nullptr;
    bool owns_peer_ = false;
  };

  /// Spawns `command`, which is the host program with its arguments. `owner` outlives this. Throws loader::LoadError.
  Process(std::vector<std::string> command, ProcessOwner& owner);

  /// Gives the process one second to run its static destructors, and then kills it. No call may be under way.
  ~Process();
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  pid_t id() const { return id_; }

  /// Returns the library's number. Throws ProcessGone, NoPeerThread or loader::LoadError.
  std::uint32_t open(const std::string& file, const std::string& name, Endpoint endpoint);

  /// `reason` completes the sentence "it was ended because". Does not wait.
  void kill(std::string_view reason);

  /// The stack of the peer that runs the call of `caller`, a thread of the server. Empty if `caller` is in no call to
  /// this process, or if no answer comes within a second. Only one thread at a time may ask.
  StackFrames stack_of_call(pid_t caller) EXCLUDES(mutex_);

  /// The last lines that the process has printed.
  std::vector<std::string> last_lines() { return output_.flush(); }

 private:
  using Clock = std::chrono::steady_clock;

  /// A thread of the server that serves calls from threads that the application started, one call at a time.
  struct CallbackThread {
    std::thread thread;
    bool has_finished = false;
  };

  Process(std::vector<std::string> command, ProcessOwner& owner, std::pair<UniqueFd, UniqueFd> control_ends);

  void serve(Frame& frame);
  void end_after_failure(const ChannelBroken& broken);
  bool wait_for_end(Clock::time_point deadline) EXCLUDES(mutex_);
  void start_callback_thread() EXCLUDES(mutex_);
  void serve_callbacks();

  // These run on the watcher's thread.
  void watch();
  bool read_control();
  bool handle_control(const ControlMessage& message);
  void name_program_in(StackFrames& frames) const;
  void reap() EXCLUDES(mutex_);

  /// A process that is dying closes its sockets a moment before it has ended.
  static constexpr std::chrono::milliseconds time_to_die{250};

  ProcessOwner& owner_;
  const std::string program_;
  const UniqueFd control_;
  PeerThreads peers_;
  ProcessOutput output_;
  pid_t id_ = 0;
  std::optional<Crash> crash_;  ///< the watcher's

  Mutex mutex_;
  Condition changed_;
  std::deque<Endpoint> endpoints_ GUARDED_BY(mutex_);
  std::list<CallbackThread> callback_threads_ GUARDED_BY(mutex_);
  bool awaits_stack_ GUARDED_BY(mutex_) = false;
  StackFrames stack_ GUARDED_BY(mutex_);
  std::string reason_ GUARDED_BY(mutex_);
  bool is_finishing_ GUARDED_BY(mutex_) = false;  ///< the destructor has asked the process to exit
  bool is_reaped_ GUARDED_BY(mutex_) = false;     ///< `id_` may now be another process's
  bool has_ended_ GUARDED_BY(mutex_) = false;     ///< the owner has been told

  std::thread watcher_;
};

}  // namespace reeve::host
