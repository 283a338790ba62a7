// The control API: what each route does with a JSON request. It knows nothing of sockets.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string_view>

#include "server/admin/replies.hpp"
#include "server/deployment/running_domain.hpp"

namespace reeve::admin {

/// Each has threads of its own, so a call never queues behind a slower kind.
enum class Lane : std::uint8_t {
  reading,      ///< changes nothing, and waits for nothing
  configuring,  ///< waits for the disk
  working,      ///< waits for application code
};

struct ApiCall {
  deployment::RunningDomain& domain;
  const json::object& request;
  descriptors::Diagnostics& diagnostics;
  /// Sends a line ahead of the reply.
  std::function<void(const json::object&)> report_progress;
};

struct Route {
  std::string_view path;
  Lane lane;
  json::object (*serve)(const ApiCall&);  ///< throws what is to be the reply's `error`
};

std::span<const Route> routes();

}  // namespace reeve::admin
