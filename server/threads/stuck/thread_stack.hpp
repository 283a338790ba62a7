// Reads the stack of another thread of this process.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace reeve::threads {

/// One line for each frame, innermost first, such as "render_report() in libshop.so+0x1a2b". Empty if the thread is
/// gone or does not answer within a second. Thread-safe; it blocks, so not for event threads.
///
/// The thread gets stack_signal. Calls that SA_RESTART does not restart (see signal(7)) fail with EINTR.
std::vector<std::string> stack_of(pid_t thread_id);

}  // namespace reeve::threads
