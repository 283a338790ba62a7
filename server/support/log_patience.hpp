#pragma once

namespace reeve {

/// False on event threads, which drop a line rather than wait, even for an async handler that is set to block.
inline thread_local bool may_wait_for_log = true;

}  // namespace reeve
