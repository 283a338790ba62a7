// The control API: what each route does with a JSON request. It knows nothing of sockets.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "server/admin/replies.hpp"
#include "server/domain/running_domain.hpp"

namespace reeve::admin {

/// Each has threads of its own, so a call never queues behind a slower kind.
enum class Lane : std::uint8_t {
  reading,      ///< changes nothing, and waits for nothing
  configuring,  ///< waits for the disk
  working,      ///< waits for application code
};

enum class Use : std::uint8_t {
  plain,
  preparatory,  ///< it changes nothing that is worth a line in the log
  local,        ///< only for the control socket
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

struct Route {
  std::string_view path;
  Lane lane;
  json::object (*serve)(const ApiCall&);  ///< throws what is to be the reply's `error`
  std::string_view fields = {};           ///< all that its request may have, with spaces between
  Use use = Use::plain;
};

/// Throws for a field that the route does not take: a misspelt `dry_run` must not make the change.
void check_fields(const Route& route, const json::object& request);

/// Null if there is none.
const Route* find_route(std::string_view path);

}  // namespace reeve::admin
