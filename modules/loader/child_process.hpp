// Starts other processes. Internal to modules/: errors are LoadErrors that name no file.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <string>
#include <string_view>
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

/// The descriptors that become a child's standard streams and its report_fd.
struct ChildStreams {
  int input = -1;  ///< -1 for /dev/null
  int output;
  int errors;
  int report;
};

/// Starts `command` in a process group of its own, with default signal settings. It inherits no other file descriptor
/// than `streams`.
pid_t spawn(std::vector<std::string> command, const ChildStreams& streams);

/// Kills what is left of the child and its group, and returns its wait status.
int kill_and_reap(pid_t child);

/// Runs `command` to its end or the timeout, with `input` as its standard input.
ChildOutcome run_child(std::vector<std::string> command, std::string_view input, std::chrono::milliseconds timeout);

}  // namespace reeve::loader
