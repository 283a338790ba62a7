// Reads OpenTelemetry's standard environment variables. Pure functions.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "descriptors/read.hpp"
#include "server/tracing/tracing_settings.hpp"

namespace reeve::deployment {

/// Where a collector with this base URL takes traces.
std::string traces_url_under(std::string_view endpoint);

/// Changes what the variables set, and returns whether tracing is on. A variable that cannot be used gets a warning.
bool apply_otel_variables(const descriptors::Environment& environment, tracing::TracingSettings& settings,
                          std::vector<std::string>& warnings);

}  // namespace reeve::deployment
