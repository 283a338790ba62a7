// An isolated application's process, from its start to its end. Thread-safe; start() and finish() are for the thread
// that starts or unloads the application.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "descriptors/model/application.hpp"
#include "server/containers/application_context.hpp"

namespace reeve::containers {

class Isolation {
 public:
  explicit Isolation(ApplicationContext& context);
  ~Isolation();

  /// If the process ends other than through finish(), `on_end` is called before any call fails. It must not block.
  /// Throws loader::LoadError.
  void start(const descriptors::Isolation& settings, std::function<void()> on_end) EXCLUDES(mutex_);

  /// Lets the process exit. No call may be under way.
  void finish() EXCLUDES(mutex_);

  /// `reason` completes the sentence "it was ended because". Returns false if there is no process. Does not wait.
  bool kill(std::string_view reason) EXCLUDES(mutex_);

  std::optional<pid_t> process_id() const EXCLUDES(mutex_);

  /// How the process ended, such as "crashed with SIGSEGV in 'GET /shop'"; empty while it runs.
  std::string cause() const EXCLUDES(mutex_);

 private:
  ApplicationContext& context_;

  mutable Mutex mutex_;
  std::unique_ptr<host::Process> process_ GUARDED_BY(mutex_);
  std::string cause_ GUARDED_BY(mutex_);
};

}  // namespace reeve::containers
