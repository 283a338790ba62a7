// Answers a GET or HEAD with one of a module's static files.
#pragma once

#include "server/containers/web/handler.hpp"

namespace reeve::containers {

class FileHandler final : public Handler {
 public:
  HandlerResult handle(WebRequest& request) const noexcept override;
};

}  // namespace reeve::containers
