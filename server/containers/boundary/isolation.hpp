// An isolated application's process, from its start to its end. Thread-safe; start() and finish() are for the thread
// that starts or unloads the application.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "modules/host/process.hpp"
#include "server/containers/application_context.hpp"
#include "server/containers/boundary/process_resources.hpp"
#include "server/threads/stuck/thread_stack.hpp"

namespace reeve::containers {

class Isolation final : private host::ProcessOwner {
 public:
  explicit Isolation(ApplicationContext& context) : context_(context) {}
  ~Isolation() { finish(); }
  Isolation(const Isolation&) = delete;
  Isolation& operator=(const Isolation&) = delete;

  /// If the process ends other than through finish(), `on_end` is called before any call fails. It must not block.
  /// Throws loader::LoadError.
  void start(std::vector<std::string> command, std::function<void()> on_end) EXCLUDES(mutex_);

  /// Lets the process exit. No call may be under way.
  void finish() EXCLUDES(mutex_);

  /// `reason` completes the sentence "it was ended because". Returns false if there is no process. Does not wait.
  bool kill(std::string_view reason) EXCLUDES(mutex_);

  std::optional<pid_t> process_id() const EXCLUDES(mutex_);

  /// How the process ended, such as "crashed with SIGSEGV in 'GET /shop'"; empty while it runs.
  std::string cause() const EXCLUDES(mutex_);

  /// The record that the process sent as it ended, if it sent one.
  std::optional<host::Crash> crash() const EXCLUDES(mutex_);

  /// For the message about a failed start: the last lines that the process printed. Empty if it printed nothing.
  std::string quote_output() const EXCLUDES(mutex_);

 private:
  void on_end(const host::ProcessExit& ended) override;
  void on_output(host::OutputStream stream, std::string_view line) override;
  void on_cpu_used(std::chrono::nanoseconds cpu) override;
  host::Permit reserve_callback_thread() override { return callback_threads_->reserve(1); }
  host::Permit reserve_message_bytes(std::size_t bytes) override { return message_bytes_->reserve(bytes); }

  ApplicationContext& context_;

  // These are set while there is a process.
  std::function<void()> on_end_;
  std::shared_ptr<ProcessResources::Allowance> callback_threads_;
  std::shared_ptr<ProcessResources::Allowance> message_bytes_;
  std::optional<threads::RemoteStackSource> stack_source_;

  mutable Mutex mutex_;
  std::unique_ptr<host::Process> process_ GUARDED_BY(mutex_);
  std::string cause_ GUARDED_BY(mutex_);
  std::optional<host::Crash> crash_ GUARDED_BY(mutex_);
};

}  // namespace reeve::containers
