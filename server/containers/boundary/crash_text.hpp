// Describes for the operator how a process ended.
#pragma once

#include <string>

#include "modules/host/process.hpp"

namespace reeve::containers {

/// One line, such as "crashed with SIGSEGV in GET /shop/report (component 'Report')".
std::string summary_of(const host::ProcessExit& ended);

/// The stack of the crash, with a line break before each frame. It reads the libraries' files to name the functions.
std::string stack_of(const host::ProcessExit& ended);

}  // namespace reeve::containers
