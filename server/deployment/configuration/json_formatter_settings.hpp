// Turns a handler's json-formatter into settings. Pure functions.
#pragma once

#include <optional>

#include "descriptors/diagnostics.hpp"
#include "descriptors/model/logging.hpp"
#include "server/logging/log_settings.hpp"

namespace reeve::deployment {

/// Nothing unless the handler has a json-formatter. A date format that cannot be used gives way to the default.
std::optional<JsonLogSettings> json_settings_of(const descriptors::LogHandler& handler);

/// Warns about such a date format.
void check_json_formatter(const descriptors::LogHandler& handler, descriptors::Diagnostics& diagnostics);

}  // namespace reeve::deployment
