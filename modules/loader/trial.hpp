// Loads a library in a throw-away process, so that one that crashes or hangs while loading cannot hurt the server.
#pragma once

#include <chrono>
#include <filesystem>
#include <string>
#include <vector>

#include "modules/loader/staged_library.hpp"

namespace reeve::loader {

/// Spawns `command` with the copy's path as one more argument, and waits. The command must call run_trial(). Throws
/// LoadError unless the library loads, speaks this server's ABI and unloads. SIGCHLD must not be ignored.
void try_library(const StagedLibrary& library, const std::vector<std::string>& command,
                 std::chrono::milliseconds timeout);

/// The spawned process's whole work. It reports to try_library() and ends the process.
[[noreturn]] void run_trial(const std::filesystem::path& copy);

}  // namespace reeve::loader
