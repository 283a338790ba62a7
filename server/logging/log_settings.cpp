#include "server/logging/log_settings.hpp"

namespace reeve {

LogSettings default_log_settings(const std::filesystem::path& log_folder) {
  const LogDestination file{.kind = LogDestination::Kind::periodic_file, .path = log_folder / "server.log"};
  return {.root_handlers = {"CONSOLE", "FILE"},
          .handlers = {{.name = "CONSOLE"}, {.name = "FILE", .destination = file}}};
}

}  // namespace reeve
