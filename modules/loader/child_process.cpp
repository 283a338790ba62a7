#include "modules/loader/child_process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <climits>
#include <csignal>

#include "modules/loader/load_error.hpp"

namespace reeve::loader {
namespace {

/// A non-blocking pipe. A child that fills it loses output but does not stall, so it can be read after the child ends.
class Pipe {
 public:
  Pipe() : Pipe(open_ends()) {}

  int write_end() const { return write_end_.get(); }

  std::string drain() const {
    std::string text(65536, '\0');
    text.resize(std::max<ssize_t>(::read(read_end_.get(), text.data(), text.size()), 0));
    return text;
  }

 private:
  explicit Pipe(std::array<int, 2> ends) : read_end_(checked_fd(ends[0], "cannot open a pipe")), write_end_(ends[1]) {}

  static std::array<int, 2> open_ends() {
    std::array<int, 2> ends{};
    return ::pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) == 0 ? ends : std::array{-1, -1};
  }

  UniqueFd read_end_;
  UniqueFd write_end_;
};

/// Returns false at the timeout. Does not reap the child, so that its id still identifies its process group.
bool await_end(pid_t child, std::chrono::milliseconds timeout) {
  const UniqueFd process = checked_fd(static_cast<int>(::syscall(SYS_pidfd_open, child, 0)), "cannot watch a process");
  const auto started = std::chrono::steady_clock::now();
  while (true) {
    const auto spent = std::chrono::floor<std::chrono::milliseconds>(std::chrono::steady_clock::now() - started);
    pollfd waited{.fd = process.get(), .events = POLLIN};
    const int ready =
        ::poll(&waited, 1, static_cast<int>(std::clamp<std::int64_t>((timeout - spent).count(), 0, INT_MAX)));
    if (ready >= 0) return ready > 0;
    if (errno != EINTR) throw_system_failure("cannot wait for a process");
  }
}

}  // namespace

pid_t spawn(std::vector<std::string> command, const ChildStreams& streams) {
  std::vector<char*> arguments(command.size() + 1);
  std::ranges::transform(command, arguments.begin(), [](std::string& word) { return word.data(); });

  posix_spawn_file_actions_t files;
  ::posix_spawn_file_actions_init(&files);
  if (streams.input >= 0) {
    ::posix_spawn_file_actions_adddup2(&files, streams.input, STDIN_FILENO);
  } else {
    ::posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  }
  ::posix_spawn_file_actions_adddup2(&files, streams.output, STDOUT_FILENO);
  ::posix_spawn_file_actions_adddup2(&files, streams.errors, STDERR_FILENO);
  ::posix_spawn_file_actions_adddup2(&files, streams.report, report_fd);
  ::posix_spawn_file_actions_addclosefrom_np(&files, report_fd + 1);

  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  sigset_t signals;
  ::sigemptyset(&signals);
  ::posix_spawnattr_setsigmask(&attributes, &signals);
  ::sigfillset(&signals);
  ::posix_spawnattr_setsigdefault(&attributes, &signals);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);

  pid_t child = 0;
  const int error = ::posix_spawn(&child, command.front().c_str(), &files, &attributes, arguments.data(), environ);
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&files);
  if (error != 0) throw_system_failure("cannot start " + command.front(), error);
  return child;
}

int kill_and_reap(pid_t child) {
  ::kill(-child, SIGKILL);
  ::kill(child, SIGKILL);  // it may have left its group
  int status = 0;
  while (::waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return status;
}

ChildOutcome run_child(std::vector<std::string> command, std::string_view input, std::chrono::milliseconds timeout) {
  const UniqueFd input_file = checked_fd(::memfd_create("input", MFD_CLOEXEC), "cannot create a file in memory");
  if (::pwrite(input_file.get(), input.data(), input.size(), 0) < 0) throw_system_failure("cannot write to memory");
  const Pipe output;
  const Pipe report;
  const pid_t child =
      spawn(std::move(command), {input_file.get(), output.write_end(), output.write_end(), report.write_end()});
  bool has_ended = false;
  try {
    has_ended = await_end(child, timeout);
  } catch (const LoadError&) {
    kill_and_reap(child);
    throw;
  }
  return {
      .timed_out = !has_ended, .wait_status = kill_and_reap(child), .report = report.drain(), .output = output.drain()};
}

}  // namespace reeve::loader
