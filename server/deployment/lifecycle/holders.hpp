// Describes the work that keeps a retired version loaded. A pure function.
#pragma once

#include <string>
#include <vector>

#include "server/support/clock.hpp"

namespace reeve::deployment {

/// A task that runs in a version.
struct Holder {
  std::string request;
  std::string work_manager;
  std::string thread;
  Duration age{};
};

/// Up to five holders get a line each. With more, equal requests share a line, the oldest come first, and a sixth line
/// counts the rest.
std::vector<std::string> describe_holders(std::vector<Holder> holders);

}  // namespace reeve::deployment
