// Tells the supervisor which applications were running code when the server died without a crash record, as it does
// after _exit() or SIGKILL.
//
// The table lies in memory that the two processes share. Each thread of the server owns one row, and writes in it the
// application that it is in. No lock is needed, because the supervisor reads only after the server has ended.
#pragma once

#include <compare>
#include <string>
#include <vector>

#include "modules/host/crash.hpp"

namespace reeve::containers {

struct ActiveCallRow;

/// A version whose code some thread was in.
struct ActiveVersion {
  std::string application;
  int version = 0;
  bool is_starting = false;

  auto operator<=>(const ActiveVersion&) const = default;
};

class ActiveCalls {
 public:
  /// The supervisor makes the table before it forks. Throws std::system_error.
  ActiveCalls();
  ~ActiveCalls();
  ActiveCalls(const ActiveCalls&) = delete;
  ActiveCalls& operator=(const ActiveCalls&) = delete;

  /// For the server, before it starts threads: from now on each ActiveCallScope writes to this table.
  void record_this_process();

  /// For the supervisor, once the server has ended. Sorted, and without repeats.
  std::vector<ActiveVersion> versions() const;

 private:
  ActiveCallRow* rows_;
};

/// Stands on the stack around a call into a module. Scopes may nest. Without a table it does nothing.
class ActiveCallScope {
 public:
  /// `call` outlives this. It is null for a call into another process, whose code cannot end this one.
  explicit ActiveCallScope(const host::CallInfo* call);
  ~ActiveCallScope();
  ActiveCallScope(const ActiveCallScope&) = delete;
  ActiveCallScope& operator=(const ActiveCallScope&) = delete;

 private:
  const host::CallInfo* outer_;
};

}  // namespace reeve::containers
