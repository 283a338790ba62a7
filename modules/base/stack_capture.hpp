// Reads the stack of another thread of this process, as files and offsets.
#pragma once

#include <sys/types.h>

#include <csignal>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace reeve {

/// Asks a thread for its stack. A process ignores this signal by default, and debuggers pass it on.
inline constexpr int stack_signal = SIGURG;

/// For each frame, innermost first, a file and the offset in it that addr2line takes. The program's own file has an
/// empty name.
using StackFrames = std::vector<std::pair<std::string, std::uint64_t>>;

/// Empty if the thread is gone or does not answer within a second. Thread-safe, and blocks.
///
/// The thread gets stack_signal. Calls that SA_RESTART does not restart (see signal(7)) fail with EINTR.
StackFrames capture_stack(pid_t thread_id);

}  // namespace reeve
