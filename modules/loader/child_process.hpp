// Starts other processes. Internal to modules/: errors are LoadErrors that name no file.
#pragma once

#include <sys/types.h>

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

/// The child starts in a process group of its own, with default signals, an empty input, `report` as its report_fd, and
/// no other descriptor of this process but its output. That goes to `output`, or with -1 where this process's does.
pid_t spawn(std::vector<std::string> command, int report, int output = -1);

/// Kills what is left of the child and its group, and returns its wait status.
int kill_and_reap(pid_t child);

ChildOutcome run_child(std::vector<std::string> command, std::chrono::milliseconds timeout);

}  // namespace reeve::loader
