// The control API: what each route does with a JSON request. It knows nothing of sockets.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "server/admin/api/replies.hpp"
#include "server/domain/running_domain.hpp"

namespace reeve::admin {

/// Each has threads of its own, so a call never queues behind a slower kind.
enum class CallKind : std::uint8_t {
  reading,       ///< changes nothing, and waits for nothing
  configuring,   ///< waits for the disk
  running_code,  ///< waits for application code
};

enum class RouteFlag : std::uint8_t {
  none,
  not_logged,           ///< it changes nothing that is worth a line in the log
  control_socket_only,  ///< only for the control socket
};

class AdminPort;

struct ApiCall {
  domain::RunningDomain& domain;
  const json::object& request;
  descriptors::Diagnostics& diagnostics;
  /// Sends a line ahead of the reply.
  std::function<void(const json::object&)> report_progress;
  AdminPort& port;
};

struct ApiRoute {
  std::string_view path;
  CallKind kind;
  json::object (*serve)(const ApiCall&);  ///< throws what is to be the reply's `error`
  std::string_view fields = {};           ///< all that its request may have, with spaces between
  RouteFlag flag = RouteFlag::none;
};

/// Throws for a field that the route does not take: a misspelt `dry_run` must not make the change.
void check_fields(const ApiRoute& route, const json::object& request);

/// Null if there is none.
const ApiRoute* find_route(std::string_view path);

}  // namespace reeve::admin
