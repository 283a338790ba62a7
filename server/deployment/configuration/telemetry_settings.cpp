#include "server/deployment/configuration/telemetry_settings.hpp"

#include <algorithm>
#include <cstddef>
#include <utility>

#include "server/deployment/configuration/otel_variables.hpp"
#include "server/logging/log_routing.hpp"
#include "server/support/utf8.hpp"

namespace reeve::deployment {
namespace {

tracing::TracingSettings configured_tracing(const descriptors::Server& server, const DomainFolder& folder) {
  const descriptors::Tracing& given = server.tracing;
  tracing::TracingSettings settings{.sample_ratio = given.sample_ratio, .follows_caller = given.follows_caller};
  if (!given.endpoint.empty()) settings.url = traces_url_under(given.endpoint);
  if (given.protocol == descriptors::OtlpProtocol::json) settings.encoding = tracing::OtlpEncoding::json;
  for (const auto& [name, value] : given.headers) settings.headers.push_back(name + ": " + value);
  if (given.ca_file) settings.ca_file = folder.root() / *given.ca_file;
  if (given.max_queue_size) settings.most_queued = static_cast<std::size_t>(*given.max_queue_size);
  settings.resource["reeve.server"] = to_valid_utf8(server.name);
  for (const auto& [name, value] : given.resource_attributes)
    settings.resource[to_valid_utf8(name)] = to_valid_utf8(value);
  if (!given.service_name.empty()) settings.resource["service.name"] = to_valid_utf8(given.service_name);
  return settings;
}

}  // namespace

std::optional<JsonLogSettings> access_log_json_settings(const descriptors::WebServer& web, const LogSettings& logs) {
  if (web.access_log_format == descriptors::AccessLogFormat::common) return std::nullopt;
  const LogRouting routing{logs};
  for (const LogRoute& route : routing.routes_of("")) {
    if (route.handler->json) return route.handler->json;
  }
  return web.access_log_format ? std::optional{JsonLogSettings{}} : std::nullopt;
}

TracingChoice choose_tracing(const descriptors::Server& server, const DomainFolder& folder,
                             const descriptors::Environment& environment) {
  TracingChoice choice;
  tracing::TracingSettings settings = configured_tracing(server, folder);
  if (!apply_otel_variables(environment, settings, choice.warnings)) return choice;
  // A lone application may fill nine tenths of the queue, and its batch must be due before then.
  settings.largest_batch = std::min(settings.largest_batch, (settings.most_queued + 1) / 2);
  choice.settings = std::move(settings);
  return choice;
}

}  // namespace reeve::deployment
