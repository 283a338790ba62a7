// Loads a library in a throw-away process, so that one that crashes or hangs while loading cannot hurt the server.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "modules/loader/staged_library.hpp"
#include "modules/loader/trial_process.hpp"

namespace reeve::loader {

/// Spawns `command` with the copy's path as one more argument, and waits. The command must call run_trial(). Throws
/// LoadError unless the library loads, speaks this server's ABI and unloads. SIGCHLD must not be ignored.
void try_library(const StagedLibrary& library, const std::vector<std::string>& command,
                 std::chrono::milliseconds timeout);

/// Runs the library's REEVE_MODULE in the same way, and returns its answer to REEVE_REGISTER. Empty if that cannot be
/// known without a server, as when REEVE_MODULE looks up a resource. Throws LoadError if it throws, crashes or hangs.
std::optional<std::string> try_registration(const StagedLibrary& library, const std::vector<std::string>& command,
                                            const std::vector<std::pair<std::string, std::string>>& context_parameters,
                                            std::chrono::milliseconds timeout);

}  // namespace reeve::loader
