// Starts threads with the name, priority, CPUs and stack that the operator chose.
#pragma once

#include <pthread.h>

#include <csignal>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "server/support/log.hpp"

namespace reeve {

/// A running thread. Joins it when destroyed.
class Thread {
 public:
  Thread() = default;
  explicit Thread(pthread_t handle) : handle_(handle) {}
  Thread(Thread&& other) noexcept : handle_(std::exchange(other.handle_, std::nullopt)) {}
  Thread& operator=(Thread other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~Thread() { join(); }

  void join() {
    if (handle_) ::pthread_join(*handle_, nullptr);
    handle_.reset();
  }

 private:
  std::optional<pthread_t> handle_;
};

struct ThreadFactorySettings {
  std::string group;
  std::string name_pattern = "pool-%f-thread-%t";
  int priority = 5;            ///< 1 to 10. Each step above 5 is one below the process's own nice value
  std::vector<int> cpus;       ///< empty for those of the process
  std::size_t stack_size = 0;  ///< in bytes; 0 for the system's default

  bool operator==(const ThreadFactorySettings&) const = default;
};

/// What a pool that names no factory uses.
ThreadFactorySettings default_factory_settings(const std::string& pool);

/// Thread-safe. Its threads may outlive it. They inherit neither affinity nor signal mask from whoever starts them.
class ThreadFactory {
 public:
  /// A priority or affinity that the system refuses is one warning on `log`, and the threads run without it.
  explicit ThreadFactory(ThreadFactorySettings settings, Logger log = {});

  const ThreadFactorySettings& settings() const;

  /// Runs `body` on a new thread, whose full name is in this_thread_name. Throws std::system_error.
  Thread start(std::function<void()> body);

 private:
  struct Shared;
  std::shared_ptr<Shared> shared_;
};

/// Whether the calling thread's priority is below the process's. A thread that it starts inherits that priority, and
/// without privileges cannot raise it again.
bool runs_at_lowered_priority();

}  // namespace reeve
