// What an isolated application's process does: it opens the libraries and passes calls between them and the server. The
// server does everything else.
#pragma once

#include <cstdint>

namespace reeve::host {

/// Serves the Process that spawned this one, and ends when that does. Allocations fail beyond `memory_limit` bytes,
/// unless it is 0. With `keeps_fault_handlers`, a sanitizer that already handles SIGSEGV and the like goes on doing so.
[[noreturn]] void run_application(std::uint64_t memory_limit, bool keeps_fault_handlers);

}  // namespace reeve::host
