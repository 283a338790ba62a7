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

  /// `on_end` hears of any end but that by finish(), before a call fails for it. It must not block. Throws
  /// loader::LoadError.
  void start(const descriptors::Isolation& settings, std::function<void()> on_end) EXCLUDES(mutex_);

  /// Once no call is under way: lets the process end.
  void finish() EXCLUDES(mutex_);

  /// `reason` reads on from "because". False if there is no process. Does not wait.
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
