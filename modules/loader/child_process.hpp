// Starts other processes. Internal to modules/: errors are LoadErrors that name no file.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <string>
#include <vector>

namespace reeve::loader {

/// The file descriptor on which a child reports to its parent. It is separate from the child's standard output.
inline constexpr int report_fd = 3;

struct ChildOutcome {
  bool timed_out = false;
  int wait_status = 0;
  std::string report;
  std::string output;  ///< standard output and error, as much as a pipe holds
};

/// Starts `command` in a process group of its own, with default signal settings and /dev/null as its input. `report`
/// becomes its report_fd, and `output` its standard output and error; with -1 it shares this process's. It inherits no
/// other file descriptor.
pid_t spawn(std::vector<std::string> command, int report, int output = -1);

/// Kills what is left of the child and its group, and returns its wait status.
int kill_and_reap(pid_t child);

ChildOutcome run_child(std::vector<std::string> command, std::chrono::milliseconds timeout);

}  // namespace reeve::loader
