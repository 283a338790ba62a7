// The types in which the pool tells the scheduler what it has measured.
#pragma once

#include <sys/types.h>

#include "server/support/clock.hpp"

namespace reeve::scheduler {

struct alignas(8) ThreadId {
  pid_t process = 0;
  pid_t thread = 0;
};

struct Usage {
  Duration cpu{};
  Duration cpu_wait{};  ///< runnable, but without a CPU

  friend Usage operator+(Usage a, Usage b) { return {a.cpu + b.cpu, a.cpu_wait + b.cpu_wait}; }
  friend Usage operator-(Usage a, Usage b) { return {a.cpu - b.cpu, a.cpu_wait - b.cpu_wait}; }
};

}  // namespace reeve::scheduler
