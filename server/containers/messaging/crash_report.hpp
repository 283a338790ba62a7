#pragma once

#include <optional>

#include "modules/host/crash.hpp"
#include "server/resources/messaging/crash_blame.hpp"

namespace reeve::containers {

/// What the message stores need to know of a crash. `crash` is empty if the process died without a record.
resources::CrashReport crash_report_of(const std::optional<host::Crash>& crash);

}  // namespace reeve::containers
