// Writes the sessions and stateful beans that are in memory to disk during a shutdown. For the thread that shuts down.
//
// They are written before any stop hook runs, because a hook may crash the server. What is used after that is written
// again at the end. Saving a bean runs its application's code, which may hang, so each save has a thread of its own.
#pragma once

#include <future>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "server/containers/state_caches.hpp"
#include "server/threads/workers.hpp"

namespace reeve::domain {

class StateSaver {
 public:
  StateSaver(containers::StateCaches& caches, threads::Workers& workers, Logger log);

  /// Writes the applications' HTTP sessions, which needs none of their code. Then begins to write their beans.
  void begin(const std::vector<std::string>& applications);

  /// Returns false if some beans are still being written at the deadline.
  bool wait_for_beans(TimePoint deadline) const;

  /// Writes what is in memory now, and logs what is lost. It waits less long if the application's code `is_loaded`.
  void finish(const std::string& application, bool is_loaded);

 private:
  containers::StateCaches& caches_;
  const std::shared_ptr<threads::Executor> writers_;
  const Logger log_;
  std::map<std::string, std::shared_future<void>> beans_written_;
};

}  // namespace reeve::domain
