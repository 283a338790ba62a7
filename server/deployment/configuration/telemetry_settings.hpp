// Turns what config.xml and the environment say about the access log and traces into settings. Pure functions.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "descriptors/read.hpp"
#include "server/deployment/store/domain_folder.hpp"
#include "server/logging/log_settings.hpp"
#include "server/tracing/tracing_settings.hpp"

namespace reeve::deployment {

/// Nothing for the Common Log Format.
std::optional<JsonLogSettings> access_log_json_settings(const descriptors::WebServer& web, const LogSettings& logs);

struct TracingChoice {
  std::optional<tracing::TracingSettings> settings;  ///< nothing while tracing is off
  std::vector<std::string> warnings;                 ///< about variables that cannot be used
};

/// OpenTelemetry's OTEL_* variables win over config.xml. As its specification asks, a bad one never stops the server.
TracingChoice choose_tracing(const descriptors::Server& server, const DomainFolder& folder,
                             const descriptors::Environment& environment = descriptors::process_environment);

}  // namespace reeve::deployment
