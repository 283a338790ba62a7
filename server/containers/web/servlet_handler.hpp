// Calls a module's servlet, and serves the calls that the servlet makes about its request while it runs.
#pragma once

#include "server/containers/web/handler.hpp"

namespace reeve::containers {

class ServletHandler final : public Handler {
 public:
  HandlerResult handle(WebRequest& request) const noexcept override;
};

}  // namespace reeve::containers
