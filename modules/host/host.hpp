// The program that an isolated application's process runs. It opens the libraries and passes calls between them and the
// server. The server does everything else.
#pragma once

#include <cstdint>
#include <string_view>

#include "modules/host/ipc_channel.hpp"

namespace reeve::host {

/// The hidden verb that leads to run_host(). The application's name, for `ps`, and its memory limit follow it.
inline constexpr std::string_view verb = "run-application";

/// Serves the Process that spawned this one, and ends when that does. Allocations fail beyond `memory_limit` bytes,
/// unless it is 0. `own_times` gives the calling thread's totals.
[[noreturn]] void run_host(std::uint64_t memory_limit, ThreadTimes (*own_times)());

}  // namespace reeve::host
