// Says what a process was doing when a module's code ended it. The server's process and an isolated application's use
// the same means: a signal handler that allocates nothing sends one record to whoever watches the process.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace reeve::host {

/// What a thread has entered a module's code for. Its texts outlive the call.
struct CallInfo {
  std::string_view application;
  int version = 0;
  bool is_starting = false;
  std::string_view component;
  std::uint32_t operation = 0;  ///< 0 while a library is opened or closed
  std::string_view message;
};

/// Stands on the stack around each call into a module.
class ModuleCallScope {
 public:
  explicit ModuleCallScope(const CallInfo& info);
  ~ModuleCallScope();
  ModuleCallScope(const ModuleCallScope&) = delete;
  ModuleCallScope& operator=(const ModuleCallScope&) = delete;

  /// Null outside a module's code.
  static const CallInfo* innermost();

 private:
  const CallInfo info_;
  const CallInfo* const outer_;
};

struct Crash {
  int signal = 0;  ///< 0 if the module called exit()
  std::string application;
  int version = 0;
  bool is_starting = false;
  std::string component;
  std::string request;
  std::vector<std::pair<std::string, std::uint64_t>> frames;  ///< a file and an offset in it, innermost first
};

/// The longest record.
inline constexpr std::size_t crash_record_size = std::size_t{32} << 10U;

/// From now on a fatal signal, or a module's exit(), sends a record to `socket`, which keeps message boundaries. It
/// comes twice, first without the stack, since walking that may fail.
void report_crashes_to(int socket);

/// Empty if `message` is anything but such a record.
std::optional<Crash> read_crash(std::string_view message);

}  // namespace reeve::host
