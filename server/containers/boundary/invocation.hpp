// What the calling thread is running application code for. One stands on the stack around each call into a module.
#pragma once

#include <string_view>
#include <utility>

#include "server/support/caller.hpp"

namespace reeve::descriptors {
struct Naming;
}

namespace reeve::containers {

class HandleTarget;

/// What work, timers and bean calls inherit from the code that makes them.
struct Heritage {
  const descriptors::Naming* naming = nullptr;  ///< a bean's own names, which are searched before its module's
  CallerRef caller;
};

class Invocation {
 public:
  explicit Invocation(Heritage given = {}) : heritage(std::move(given)), outer_(std::exchange(innermost, this)) {}
  ~Invocation() { innermost = outer_; }
  Invocation(const Invocation&) = delete;
  Invocation& operator=(const Invocation&) = delete;

  /// Null on a thread that a module started itself.
  static const Invocation* current() { return innermost; }
  static Heritage current_heritage() { return innermost != nullptr ? innermost->heritage : Heritage{}; }

  const Heritage heritage;

  /// Set in a servlet: the HTTP exchange, and the number by which the module knows it.
  HandleTarget* exchange = nullptr;
  std::uint64_t exchange_number = 0;

  /// Set in a session bean: which one, and the invocation that waits for it, perhaps on another thread.
  const void* bean = nullptr;
  std::string_view bean_instance;
  const Invocation* bean_caller = nullptr;

 private:
  static inline thread_local const Invocation* innermost = nullptr;

  const Invocation* const outer_;
};

}  // namespace reeve::containers
