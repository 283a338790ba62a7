// A process's end, in the operator's words.
#pragma once

#include <string>

#include "modules/host/process.hpp"

namespace reeve::containers {

/// One line, such as "crashed with SIGSEGV in GET /shop/report (component 'Report')".
std::string summary_of(const host::ProcessExit& ended);

/// A line for each frame, each after a line break. It reads the libraries' files.
std::string stack_of(const host::ProcessExit& ended);

}  // namespace reeve::containers
