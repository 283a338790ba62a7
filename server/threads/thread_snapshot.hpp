// What the workers were doing at one moment. Plain values.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "server/support/clock.hpp"
#include "server/support/trace_context.hpp"

namespace reeve::threads {

class Executor;

enum class ThreadState : std::uint8_t { idle, busy, hogging, stuck };

constexpr std::string_view name_of(ThreadState state) {
  switch (state) {
    case ThreadState::idle: return "idle";
    case ThreadState::busy: return "busy";
    case ThreadState::hogging: return "hogging";
    case ThreadState::stuck: break;
  }
  return "stuck";
}

/// What a running task can wait for inside the server. See ReportedWait.
enum class WaitKind : std::uint8_t {
  work,           ///< a task that it gave to an executor
  bean_instance,  ///< a free instance of a stateless bean
  held_state,     ///< a session or a stateful bean that another task is using
  send,           ///< a message store's acknowledgement
  token_keys,     ///< the keys that bearer tokens are checked with
  password_hash,  ///< its turn to hash a password
};

struct WaitSnapshot {
  WaitKind kind = WaitKind::work;
  std::string name;                    ///< of the executor, the bean or the destination
  const Executor* executor = nullptr;  ///< for WaitKind::work. Only to compare with: it may be gone
};

struct TaskSnapshot {
  const Executor* executor = nullptr;  ///< to compare with; it may be gone
  const void* owner = nullptr;         ///< the executor's
  std::string application;
  std::string work_manager;
  std::string request;  ///< Task::describe()
  Duration age{};
  std::uint64_t serial = 0;  ///< tells this run from every other on the same thread
  TraceId trace;
  bool ignores_stuck_threads = false;
  std::optional<WaitSnapshot> wait;
};

struct ThreadSnapshot {
  std::string name;
  pid_t thread_id = 0;
  std::string pool;
  ThreadState state = ThreadState::idle;
  TaskSnapshot task;                 ///< blank when idle
  std::vector<TaskSnapshot> nested;  ///< what `task` runs itself while it waits, innermost last

  /// The task whose code the thread is in now.
  const TaskSnapshot& innermost() const { return nested.empty() ? task : nested.back(); }
};

}  // namespace reeve::threads
