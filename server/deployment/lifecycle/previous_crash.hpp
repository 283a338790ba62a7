// What the supervisor tells a server about the deaths of the servers before it.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "modules/host/crash.hpp"

namespace reeve::deployment {

struct PreviousCrash {
  int count = 0;                     ///< of the servers that have died under this supervisor
  std::string record;                ///< as it stands in logs/crashes.log; empty if no server has died
  std::string culprit;               ///< the application that the record names, if any
  std::optional<host::Crash> crash;  ///< what the last server's signal handler reported, if it ran

  // The keys are the names of applications.
  std::map<std::string, std::string> not_to_deploy;  ///< its new version crashed the server in this way
  std::map<std::string, std::string> not_to_start;   ///< it is stopped for this reason, which could not be written down
  std::map<std::string, int> to_isolate;             ///< this version of it is suspected of ending the server
};

}  // namespace reeve::deployment
