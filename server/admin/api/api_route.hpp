// A route of the control API: a function from a JSON request to a JSON reply. Routes know nothing of sockets.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "server/admin/api/replies.hpp"

namespace reeve::admin {

/// What a call may have to wait for. Each kind has threads of its own, so a call never queues behind a slower kind.
enum class CallKind : std::uint8_t {
  reading,       ///< changes nothing and waits for nothing. Monitors may make these calls
  configuring,   ///< may wait for the disk
  running_code,  ///< may wait for application code
};

enum class RouteFlag : std::uint8_t {
  none,
  not_logged,  ///< it changes nothing, or only prepares a change, which is logged when it is made
  control_socket_only,
};

class AdminPort;

/// One call of a route.
struct ApiCall {
  const json::object& request;
  /// What the handler adds here is sent with the reply.
  descriptors::Diagnostics& diagnostics;
  /// Sends a line to the caller before the reply.
  std::function<void(const json::object&)> report_progress;
  AdminPort& port;

  RequestFields fields() const { return RequestFields{request}; }
};

struct ApiRoute {
  std::string_view path;
  CallKind kind;
  /// The text of an exception becomes the reply's `error`.
  std::function<json::object(const ApiCall&)> handler;
  std::string_view fields = {};  ///< the names of the fields that a request may have, with spaces between them
  RouteFlag flag = RouteFlag::none;
};

}  // namespace reeve::admin
