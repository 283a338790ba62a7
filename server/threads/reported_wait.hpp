// Records what the running task is waiting for, so that `reeve why` and `reeve threads` can say so.
//
// Wherever the server makes application code wait for something that others hold, it should create one of these for
// the length of the wait. On a thread that is not running a task, it does nothing.
#pragma once

#include <string_view>

#include "server/threads/thread_snapshot.hpp"

namespace reeve::threads {

class ReportedWait {
 public:
  /// `name` must outlive this.
  ReportedWait(WaitKind kind, std::string_view name) : ReportedWait(kind, name, nullptr) {}
  /// A wait for a task that was given to `executor`, or for room in it.
  explicit ReportedWait(const Executor& executor);
  ~ReportedWait();
  ReportedWait(const ReportedWait&) = delete;
  ReportedWait& operator=(const ReportedWait&) = delete;

  WaitSnapshot snapshot() const { return {kind_, std::string{name_}, executor_}; }

 private:
  ReportedWait(WaitKind kind, std::string_view name, const Executor* executor);

  const WaitKind kind_;
  const std::string_view name_;
  const Executor* const executor_;
};

}  // namespace reeve::threads
