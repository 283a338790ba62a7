// What config.xml says about serving requests. A request keeps the settings with which it began.
#pragma once

#include <cstdint>
#include <optional>

#include "server/containers/web/request_telemetry.hpp"
#include "server/containers/web/trusted_proxy.hpp"

namespace reeve::containers {

struct WebSettings {
  int overload_status = 503;
  std::optional<std::uint16_t> tls_port;  ///< of the TLS listener beside the plain one
  std::optional<TrustedProxy> proxy;
  WebTelemetry telemetry;
};

}  // namespace reeve::containers
