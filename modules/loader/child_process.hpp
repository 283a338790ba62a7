// Runs a command to its end or to a time-out. Internal to the loader: errors are LoadErrors that name no file.
#pragma once

#include <chrono>
#include <string>
#include <vector>

namespace reeve::loader {

/// The child's descriptor for what it has to say to its parent, apart from whatever it prints.
inline constexpr int report_fd = 3;

struct ChildOutcome {
  bool timed_out = false;
  int wait_status = 0;
  std::string report;
  std::string output;  ///< standard output and error, as much as a pipe holds
};

/// The child starts with default signals, an empty input and no other descriptor of this process. What is left of its
/// process group is killed.
ChildOutcome run_child(std::vector<std::string> command, std::chrono::milliseconds timeout);

}  // namespace reeve::loader
